"""The Qt GUI, which connects the core to widgets and contains no domain logic."""
