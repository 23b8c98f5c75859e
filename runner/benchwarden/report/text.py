"""Users' text, cut to a length that a page has room for."""


def beginning(text: str, limit: int = 200) -> str:
    left_out = len(text) - limit
    return f"{text[:limit]}… ({left_out:,} more characters)" if left_out > 30 else text


def ending(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"…{text[-limit:]}"
