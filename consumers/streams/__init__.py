"""JSON messages, from Kafka, HTTP or a file, read as events.

`messages` drives the steps: `decoding` splits messages into JSON objects, `xapi` or `caliper`
parses each into a `statement`, and `translator` makes that an event of the year that `years` finds.
"""
