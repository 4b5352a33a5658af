class Error(Exception):
    """Of the compiler or the runtime."""


class CompileError(Error):
    """It holds the compiler's messages."""


class LaunchError(Error):
    """The arguments do not fit, or the kernel failed. `status` is the runtime's tile_status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])
