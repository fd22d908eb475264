"""The console's handlers. They parse a form, call a service and choose a template.

Start with `queue.py`. A handler's first parameter is a `Visit`, whose annotation (`Anyone`,
`Reviewer` or `Admin`) says who may call it. Add a new module's router to `ROUTERS`.
"""

from errata_gateway.console.pages import (
    access,
    editing,
    erasure,
    feedback,
    login,
    matches,
    quality,
    queue,
    repairs,
    revisions,
    trial,
)

ROUTERS = [
    access.router,
    editing.router,
    erasure.router,
    feedback.router,
    login.router,
    matches.router,
    quality.router,
    queue.router,
    repairs.router,
    revisions.router,
    trial.router,
]
