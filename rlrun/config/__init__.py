"""From Hydra overrides and YAML files to checked settings."""
