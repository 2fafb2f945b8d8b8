"""A real, throw-away Apache Kafka on loopback, for tests of your own. docs/architecture.md has an example."""

from tonewire_worker.dev.broker import Broker, Cluster, Node, NodeSpec, NotInstalled, free_port, local_kafka

__all__ = ["Broker", "Cluster", "Node", "NodeSpec", "NotInstalled", "free_port", "local_kafka"]
