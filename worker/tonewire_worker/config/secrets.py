from tonewire_worker.config.security import is_given, read_secret, ways_to_give

__all__ = ["is_given", "read_secret", "ways_to_give"]
