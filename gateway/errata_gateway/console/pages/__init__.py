"""The handlers. They parse a form, call a service and choose a template."""
