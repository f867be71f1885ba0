"""Consuming and publishing the Kafka topic."""
