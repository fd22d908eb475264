"""The process's S3 clients: the store's, and one for a source that has settings of its own."""

import os
import threading
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import NoCredentialsError

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

# What a bucket is used as. It begins the reason of each failure.
Role = Literal["Store", "Source"]

_SOURCE_PREFIX = "ERRATA_SOURCE_AWS_"
_lock = threading.Lock()


def client(role: Role) -> "S3Client":
    with _lock:
        own = role == "Source" and _source_settings()
        return _source_client() if own else _plain_client()


def _config(**more: Any) -> Config:
    return Config(
        connect_timeout=5,
        read_timeout=30,
        retries={"mode": "standard"},
        tcp_keepalive=True,
        # Many servers other than Amazon's refuse the checksums that boto3 would add unasked.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        **more,
    )


def _source_settings() -> dict[str, str]:
    return {
        name.removeprefix(_SOURCE_PREFIX): value.strip()
        for name, value in os.environ.items()
        if name.startswith(_SOURCE_PREFIX) and value.strip()
    }


@cache
def _plain_client() -> "S3Client":
    session = boto3.Session()
    # A client that found no credentials would never look again.
    if session.get_credentials() is None:
        raise NoCredentialsError
    return session.client("s3", config=_config())


@cache
def _source_client() -> "S3Client":
    settings = _source_settings()
    key, secret = settings.get("ACCESS_KEY_ID"), settings.get("SECRET_ACCESS_KEY")
    # boto3 would fill whatever is missing from the store's variables.
    alone = _config(
        ignore_configured_endpoint_urls=True,
        signature_version="s3v4" if key or secret else UNSIGNED,
    )
    return boto3.Session().client(
        "s3",
        endpoint_url=settings.get("ENDPOINT_URL"),
        region_name=settings.get("DEFAULT_REGION", "us-east-1"),
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        aws_session_token=settings.get("SESSION_TOKEN"),
        config=alone,
    )
