from tonewire_worker.cli.settings import command_module, read_settings

__all__ = ["command_module", "read_settings"]
