from collections.abc import Callable
from contextvars import ContextVar

should_stop: ContextVar[Callable[[], bool]]

class Cancelled(KeyboardInterrupt): ...

def stop_if_cancelled() -> None: ...
