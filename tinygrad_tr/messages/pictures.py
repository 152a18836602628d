PICTURES: dict[str, tuple[str, str]] = {}
