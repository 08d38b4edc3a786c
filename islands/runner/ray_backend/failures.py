"""Ray's errors as one line."""


def summary(error: BaseException) -> str:
    """Where Ray quotes a traceback, the cause is at its end."""
    lines = str(error).strip().splitlines() or [""]
    if any(line.lstrip().startswith(("Traceback", "traceback", 'File "')) for line in lines):
        return lines[-1]
    return f"{type(error).__name__}: {lines[0]}"
