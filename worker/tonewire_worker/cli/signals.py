from tonewire_worker.cli import stop_on_signals

__all__ = ["stop_on_signals"]
