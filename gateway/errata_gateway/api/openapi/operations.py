"""Every route but the console's, with the models that its handler validates and returns."""

from dataclasses import dataclass

from pydantic import BaseModel

from errata import dataset
from errata.repair.approving import Approval
from errata.repair.overview import Overview
from errata.repair.serving import Serving
from errata.resources import AdapterRevision, RepairRequest, RepairRequestSpec
from errata.resources.tuning import TuningSettings
from errata_gateway.api import review, usage
from errata_gateway.api.decisions import DecisionsQuery
from errata_gateway.api.feedback import Rating
from errata_gateway.api.history import HistoryQuery
from errata_gateway.api.models import DeletionQuery
from errata_gateway.api.openapi import shapes
from errata_gateway.api.openapi.shapes import Listing, Paged, Part
from errata_gateway.api.overview import ServingQuery, StatusQuery
from errata_gateway.api.repairs import Batch, Edit, Names, PageQuery, Versioned, Wording
from errata_gateway.api.tuning import TuningApproval
from errata_gateway.history.access_log import Access
from errata_gateway.protocols.messages.requests import MessagesRequest
from errata_gateway.protocols.ollama import requests as ollama
from errata_gateway.protocols.responses.requests import ResponsesRequest
from errata_gateway.repairs.batches import RowResult
from errata_gateway.review import statistics, values
from errata_gateway.scoring.calibrations import Standing
from errata_gateway.web.keys import Role


@dataclass(frozen=True)
class Operation:
    route: str
    name: str
    """Of its method in a generated client."""
    role: Role | None
    summary: str
    reply: object
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    statuses: tuple[int, ...] = (200,)
    stream: str | None = None
    """The media type of a chat route's stream."""


CLIENT, REVIEWER, ADMIN = Role
_TUNING, _TASK = "/v1/models/{name}/tuning", "/v1/review/tasks/{task}"
_LINES = "application/x-ndjson"

# fmt: off
OPERATIONS = [
    Operation("POST /v1/chat/completions", "chat", CLIENT, "Chat; with 202, a ticket",
              shapes.ChatCompletion, shapes.ChatRequest, statuses=(200, 202),
              stream="text/event-stream"),
    Operation("POST /v1/responses", "create_response", CLIENT, "Chat, by OpenAI's Responses API",
              shapes.Json, ResponsesRequest, statuses=(200, 202), stream="text/event-stream"),
    Operation("POST /v1/responses/input_tokens", "count_input_tokens", CLIENT, "Count its tokens",
              shapes.Json, ResponsesRequest),
    Operation("GET /v1/responses/{response}", "get_response", CLIENT, "One response", shapes.Json),
    Operation("POST /v1/messages", "create_message", CLIENT, "Chat, by Anthropic's Messages API",
              shapes.Json, MessagesRequest, statuses=(200, 202), stream="text/event-stream"),
    Operation("POST /v1/messages/count_tokens", "count_message_tokens", CLIENT, "Count its tokens",
              shapes.Json, MessagesRequest),
    Operation("POST /v1/completions", "complete_text", CLIENT, "Continue a text",
              shapes.Json, shapes.CompletionRequest, statuses=(200, 202),
              stream="text/event-stream"),
    Operation("GET /v1/tickets/{ticket}", "collect_ticket", CLIENT, "What became of a held answer",
              shapes.ChatCompletion, statuses=(200, 202)),
    Operation("GET /v1/models", "list_models", CLIENT, "The models", Listing[shapes.ModelCard]),
    Operation("GET /v1/models/{name}", "get_model", CLIENT, "One model", shapes.ModelCard),
    Operation("DELETE /v1/models/{name}", "delete_model", ADMIN, "Delete a model, in local mode",
              shapes.DeletedModel, query=DeletionQuery),
    Operation("GET /v1/modelsources", "list_model_sources", REVIEWER, "How each model stands",
              shapes.ModelSources),

    Operation("GET /v1/history", "list_history", CLIENT,
              "Completions, the newest first; not for the shared client key",
              Paged[shapes.HistoryEntry], query=HistoryQuery),
    Operation("GET /v1/history/{completion}", "get_entry", CLIENT, "One completion",
              shapes.HistoryEntry),
    Operation("POST /v1/feedback", "give_feedback", CLIENT, "Rate a completion, or flag it",
              shapes.Rated, Rating, statuses=(200, 202)),

    Operation("POST /v1/repairs", "create_repair", REVIEWER, "Make a repair, unless it exists",
              RepairRequest, RepairRequestSpec, statuses=(200, 201)),
    Operation("POST /v1/repairs/batch", "import_repairs", REVIEWER, "Make many repairs",
              Listing[RowResult], Batch),
    Operation("POST /v1/repairs/progress", "report_progress", REVIEWER, "How many repairs stand",
              shapes.Progress, Names),
    Operation("GET /v1/repairs", "list_repairs", REVIEWER, "Repairs, in the order of their names",
              Part[RepairRequest], query=PageQuery),
    Operation("GET /v1/repairs/{name}", "get_repair", REVIEWER, "One repair", RepairRequest),
    Operation("GET /v1/status", "get_status", REVIEWER,
              "Counts of repairs, and first those that wait or are under way", Overview,
              query=StatusQuery),
    Operation("GET /v1/repairs/{name}/serving", "get_serving", REVIEWER,
              "What a repair serves now, and what answers without it", Serving, query=ServingQuery),
    Operation("POST /v1/repairs/{name}/approve", "approve_repair", REVIEWER, "Approve a repair",
              RepairRequest, Approval),
    Operation("PATCH /v1/repairs/{name}", "edit_repair", REVIEWER, "Change a repair's spec",
              RepairRequest, Edit),
    Operation("POST /v1/repairs/{name}/wordings", "add_wording", REVIEWER,
              "Add another wording of its question", RepairRequest, Wording),
    Operation("POST /v1/repairs/{name}/exclusions", "bar_question", REVIEWER,
              "Keep a question from reaching it", RepairRequest, Wording),
    Operation("POST /v1/repairs/{name}/decline", "decline_repair", REVIEWER,
              "Set a waiting repair aside", RepairRequest, Versioned),
    Operation("POST /v1/repairs/{name}/withdraw", "withdraw_repair", ADMIN, "Undo one repair",
              shapes.WithdrawnRepair, Versioned),
    Operation("POST /v1/repairs/{name}/restore", "restore_repair", REVIEWER,
              "Bring a repair back; one that was approved takes an admin", RepairRequest),
    Operation("DELETE /v1/repairs/{name}", "delete_repair", REVIEWER,
              "Delete a repair; one that was approved takes an admin", shapes.DeletedRepair),
    Operation("GET /v1/revisions", "list_revisions", REVIEWER, "Revisions, by name",
              Part[AdapterRevision], query=PageQuery),
    Operation("GET /v1/revisions/{name}", "get_revision", REVIEWER, "One revision",
              AdapterRevision),
    Operation("POST /v1/revisions/{name}/withdraw", "withdraw_revision", ADMIN,
              "Roll a revision back", AdapterRevision),

    Operation("GET /v1/repairs/{name}/usage", "get_usage", REVIEWER,
              "A repair's hits, near matches and rewordings", usage.RepairUsage,
              query=usage.LimitQuery),
    Operation("GET /v1/usage", "list_usage", REVIEWER, "Repairs' hits, the most used first",
              usage.Uses, query=usage.UsageQuery),
    Operation("GET /v1/near-matches", "list_near_matches", REVIEWER,
              "Questions that almost reached a repair", Listing[usage.Match],
              query=usage.MatchesQuery),
    Operation("GET /v1/flagged", "list_flagged", REVIEWER,
              "The most flagged questions that have no repair", Listing[usage.Flagged],
              query=usage.FlaggedQuery),

    Operation("GET /v1/risk", "list_standings", REVIEWER, "Whether each model's risk is calibrated",
              Listing[Standing]),
    Operation("GET /v1/review/queue", "get_queue", REVIEWER, "Counts, ages and the first tasks",
              shapes.Queue, query=review.QueueQuery),
    Operation("POST /v1/review/leases", "take_lease", REVIEWER, "Take a task",
              shapes.Leased, review.LeaseRequest),
    Operation("GET /v1/review/leases", "list_leases", REVIEWER, "The caller's oldest leases",
              Part[values.Lease]),
    Operation(f"POST {_TASK}/renew", "renew_lease", REVIEWER, "Keep a task for longer",
              shapes.Leased, review.Renewal),
    Operation(f"POST {_TASK}/release", "release_lease", REVIEWER, "Put a task back",
              shapes.Released, review.Release),
    Operation(f"POST {_TASK}/decision", "decide", REVIEWER, "Approve, edit or reject a draft",
              values.Receipt, review.DecisionRequest),
    Operation("GET /v1/review/quality", "get_quality", REVIEWER, "Traffic and released error",
              statistics.Quality, query=review.Window),
    Operation("GET /v1/review/team", "get_team", REVIEWER, "Agreement, time spent and catch rates",
              statistics.Team, query=review.Window),
    Operation("GET /v1/review/capacity", "get_capacity", REVIEWER, "How many reviewers it takes",
              statistics.Capacity, query=review.CapacityQuery),
    Operation("GET /v1/review/calibrations", "list_calibrations", REVIEWER, "The fitted numbers",
              Listing[values.Calibration], query=review.ModelQuery),
    Operation("GET /v1/review/records", "list_records", ADMIN, "Decided items",
              Paged[values.Record], query=review.RecordsQuery),
    Operation("GET /v1/review/access", "list_accesses", ADMIN, "The access log, the newest first",
              Paged[Access], query=review.AccessQuery),
    Operation("GET /v1/review/seeds", "list_seeds", ADMIN, "The seeds that were added",
              Paged[values.AddedSeed], query=review.SeedsQuery),
    Operation("POST /v1/review/seeds", "add_seed", ADMIN, "Add an answer that is known to be bad",
              shapes.Added, values.Seed, statuses=(201,)),
    Operation("DELETE /v1/review/seeds/{seed}", "remove_seed", ADMIN, "Remove a seed",
              shapes.Deleted),
    Operation("POST /v1/review/erasures/search", "search_conversations", ADMIN,
              "Find conversations to erase", values.Found, values.Search),
    Operation("POST /v1/review/erasures/preview", "preview_erasure", ADMIN,
              "What an erasure would delete", values.Erased, values.Erasure),
    Operation("POST /v1/review/erasures", "erase", ADMIN, "Erase conversations",
              values.Erased, values.Erasure),

    Operation("GET /v1/models/{name}/decisions", "list_decisions", ADMIN, "What may be trained on",
              dataset.Page, query=DecisionsQuery),
    Operation(f"GET {_TUNING}", "get_tuning", REVIEWER, "How tuning stands", shapes.TuningState),
    Operation(f"POST {_TUNING}/start", "start_tuning", ADMIN, "Start a round",
              shapes.TuningState, TuningSettings),
    Operation(f"POST {_TUNING}/approve", "approve_tuning", ADMIN, "Serve the tuned base",
              shapes.TuningState, TuningApproval),
    Operation(f"POST {_TUNING}/cancel", "cancel_tuning", ADMIN, "Call a round off",
              shapes.TuningState),
    Operation(f"POST {_TUNING}/undo", "undo_tuning", ADMIN, "Return to the base before",
              shapes.TuningState),

    Operation("POST /api/chat", "ollama_chat", CLIENT, "Chat, as Ollama's clients do",
              shapes.OllamaChatReply, ollama.Chat, statuses=(200, 202), stream=_LINES),
    Operation("POST /api/generate", "ollama_generate", CLIENT, "Ask one question",
              shapes.OllamaGenerateReply, ollama.Generate, statuses=(200, 202), stream=_LINES),
    Operation("GET /api/tags", "ollama_list", CLIENT, "The models", shapes.OllamaModels),
    Operation("GET /api/ps", "ollama_running", CLIENT, "The models that have a ready engine",
              shapes.OllamaModels),
    Operation("POST /api/show", "ollama_show", CLIENT, "One model",
              shapes.OllamaDetails, ollama.Show),
    Operation("GET /api/version", "ollama_version", CLIENT, "The release whose API this is",
              shapes.OllamaVersion),

    Operation("GET /", "greet", None, "That the gateway is running", str),
    Operation("GET /healthz", "get_health", None, "Whether the process answers", shapes.Health),
    Operation("GET /readyz", "get_readiness", None, "Whether it routes every repair",
              shapes.Readiness),
    Operation("GET /metrics", "get_metrics", None, "For Prometheus", str),
    Operation("GET /openapi.json", "get_description", None, "This description", shapes.Json),
]
# fmt: on
