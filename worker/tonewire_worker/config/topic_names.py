from tonewire_worker.config.options import TopicName, topic_name_from

__all__ = ["TopicName", "topic_name_from"]
