"""The exception that every fault in a user's input becomes."""


class ArchspecError(Exception):
    """The user's input is at fault: the message names the place and the cause."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message
