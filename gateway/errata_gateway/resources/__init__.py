"""What the gateway knows of the resources: its cache, the routes and the engines."""
