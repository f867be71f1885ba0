"""The alerts that fire, their acknowledgements, and the notices that wait."""
