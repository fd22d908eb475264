"""What went wrong with S3, in words that a person can act on.

boto3's own messages can quote a request's headers, so only the names of its errors are repeated.
"""

from botocore import exceptions
from urllib3.exceptions import HTTPError

from errata.errors import ErrataError
from errata.resources.reasons import Reason
from errata.s3.clients import Role
from errata.steps import StepError

# boto3 reports a malformed endpoint with a plain ValueError.
ERRORS = (exceptions.BotoCoreError, exceptions.ClientError, HTTPError, ValueError)
BROKEN = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    HTTPError,
)
# Ceph's and MinIO's words for a quota. Amazon S3 has none.
_FULL = ("QuotaExceeded", "XMinioAdminBucketQuotaExceeded")
_SETTINGS = {
    "Store": "the chart's store.s3",
    "Source": "spec.source.uri and spec.source.s3Secret",
}


class NotS3Error(ErrataError, ValueError):
    """Something answered, but not as S3 does."""


def code(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def explain(error: Exception, role: Role, url: str, endpoint: str | None) -> StepError:
    def failure(finding: str, message: str, check: str) -> StepError:
        # A source is edited to try again. The store is mended from outside, so steps keep trying.
        permanent = role == "Source" and finding != "Unreachable"
        message = f"{message}. Check {check} in {_SETTINGS[role]}."
        return StepError(f"{role}{finding}", message, permanent=permanent)

    server = f"S3 at {endpoint.rpartition('@')[2]}" if endpoint else "S3"
    cause = type(error).__name__
    if isinstance(error, exceptions.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        cause = f"HTTP {status}" + ("" if code(error).isdigit() else f" {code(error)}".rstrip())
        if code(error) == "NoSuchBucket":
            return failure("NotFound", f"{server} has no bucket for {url}", "the bucket's name")
        if role == "Store" and (status == 507 or code(error) in _FULL):
            return StepError(Reason.STORE_FULL, f"{server} has no space left ({cause}).")
        if code(error) == "BadDigest":
            return damaged(url)
        if status < 500 and status not in (404, 408, 429) and code(error) != "RequestTimeout":
            message = f"{server} refused {error.operation_name} on {url} ({cause})"
            return failure("Refused", message, "the keys, their permissions and the region")
    elif isinstance(error, exceptions.FlexibleChecksumError):
        return damaged(url)
    elif isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
        keys = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        return failure("Refused", f"There are no complete credentials for {url}", keys)
    elif not isinstance(error, (*BROKEN, NotS3Error, exceptions.CredentialRetrievalError)):
        message = f"The settings for {url} cannot be used ({cause})"
        return failure("Misconfigured", message, "the bucket, the region and the endpoint's URL")
    message = f"{server} gave no proper answer for {url} ({cause})"
    return failure("Unreachable", message, "that it is up and can be reached, and the endpoint")


def damaged(url: str) -> StepError:
    return StepError(Reason.FILE_CORRUPT, f"{url} does not match the digest that S3 has for it.")
