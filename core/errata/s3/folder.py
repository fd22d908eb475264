"""The objects under one prefix. Whatever S3 does not clearly answer is a StepError."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from boto3.exceptions import S3UploadFailedError
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError
from botocore.parsers import ResponseParserError

from errata.errors import ErrataError
from errata.s3 import clients, failures, ranges
from errata.s3.clients import Role
from errata.steps import StepError

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client
    from types_boto3_s3.type_defs import GetObjectOutputTypeDef, ListObjectsV2OutputTypeDef

_CHUNK = 1 << 20
# boto3 retries a request, but not a body that breaks off.
_BODY_ATTEMPTS = 3
_UPLOADS = TransferConfig(max_concurrency=4, preferred_transfer_client="classic")


class ObjectGone(ErrataError):
    """The object is absent, or is no longer the version that was listed."""


@dataclass(frozen=True)
class Listed:
    """An object as a listing shows it."""

    size: int
    etag: str
    written: float = 0.0


@dataclass(frozen=True)
class Folder:
    """The objects under one prefix of a bucket."""

    role: Role
    bucket: str
    prefix: str
    """The prefix, which is empty or ends in a slash."""

    @classmethod
    def at(cls, url: str, role: Role) -> Self:
        found = re.fullmatch(r"s3://([\w.-]+)(?:/(.*))?", url)
        if not found:
            message = f"The {role.lower()}'s address must be s3://BUCKET[/PATH]."
            raise StepError(f"{role}Misconfigured", message, permanent=role == "Source")
        path = (found[2] or "").strip("/")
        return cls(role, found[1], f"{path}/" if path else "")

    def __truediv__(self, name: str) -> Self:
        return replace(self, prefix=f"{self.prefix}{name}/")

    def url(self, name: str = "") -> str:
        return f"s3://{self.bucket}/{self.prefix}{name}"

    def objects(self, *, deep: bool = True) -> dict[str, Listed]:
        """Lists the objects by their keys, without the prefix."""
        return {
            item["Key"].removeprefix(self.prefix): Listed(
                item["Size"], item.get("ETag", ""), item["LastModified"].timestamp()
            )
            for page in self._pages(deep=deep)
            for item in page.get("Contents", [])
        }

    def folders(self) -> list[str]:
        return [
            item["Prefix"].removeprefix(self.prefix).removesuffix("/")
            for page in self._pages(deep=False)
            for item in page.get("CommonPrefixes", [])
        ]

    def read(self, name: str) -> bytes | None:
        """A small object, checked against the digest that `write` gave it."""
        with suppress(ObjectGone), self._asking(name) as s3:
            reply = s3.get_object(Bucket=self.bucket, Key=self.prefix + name)
            with closing(reply["Body"]) as body:
                content = body.read()
            if "ETag" not in reply:
                raise failures.NotS3Error
            digest = hashlib.sha256(content).hexdigest()
            if reply.get("Metadata", {}).get("sha256", digest) != digest:
                raise failures.damaged(self.url(name))
            return content
        return None

    def write(self, name: str, content: bytes) -> None:
        md5 = hashlib.md5(content, usedforsecurity=False)
        with self._asking(name) as s3:
            s3.put_object(
                Bucket=self.bucket,
                Key=self.prefix + name,
                Body=content,
                ContentMD5=base64.b64encode(md5.digest()).decode(),
                Metadata={"sha256": hashlib.sha256(content).hexdigest()},
            )

    def upload(self, name: str, path: Path) -> None:
        with self._asking(name) as s3:
            try:
                s3.upload_file(str(path), self.bucket, self.prefix + name, Config=_UPLOADS)
            except S3UploadFailedError as error:
                raise error.__context__ or error from None

    def download(self, name: str, target: Path | None, expected: int = 0) -> tuple[str, int]:
        """Downloads an object, and returns its SHA-256 and size. With no target, nothing is kept.

        An object that is expected to be large comes in parts, several at a time.
        """
        if target and expected > ranges.PART:
            with suppress(ranges.OtherRange):
                return self._download_in_parts(name, target, expected), expected
        return self._download(name, target, "sha256", None)[:2]

    def download_listed(self, name: str, target: Path, listed: Listed) -> None:
        """Download that version, and check it against what S3 says of it."""
        md5, size, reply = self._download(name, target, "md5", listed)
        if reply.get("ETag", "").strip('"') != listed.etag.strip('"'):
            raise ObjectGone
        if size != listed.size or _stated_md5(reply) not in (None, md5):
            raise failures.damaged(self.url(name))

    def delete(self, name: str) -> None:
        with suppress(ObjectGone), self._asking(name) as s3:
            s3.delete_object(Bucket=self.bucket, Key=self.prefix + name)

    def abort_uploads(self) -> None:
        with self._asking() as s3:
            pages = s3.get_paginator("list_multipart_uploads")
            for page in pages.paginate(Bucket=self.bucket, Prefix=self.prefix):
                for upload in page.get("Uploads", []):
                    with suppress(s3.exceptions.NoSuchUpload):
                        s3.abort_multipart_upload(
                            Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                        )

    def _download_in_parts(self, name: str, target: Path, size: int) -> str:
        digest = hashlib.sha256()
        with self._asking(name) as s3:

            def get(span: str) -> "GetObjectOutputTypeDef":
                try:
                    return s3.get_object(Bucket=self.bucket, Key=self.prefix + name, Range=span)
                except ClientError as error:
                    if failures.code(error) == "InvalidRange":
                        raise ranges.OtherRange from None
                    raise

            for chunk in ranges.download(get, size, target, _BODY_ATTEMPTS):
                digest.update(chunk)
        return digest.hexdigest()

    def _download(
        self, name: str, target: Path | None, algorithm: str, listed: Listed | None
    ) -> tuple[str, int, "GetObjectOutputTypeDef"]:
        key, attempts = self.prefix + name, _BODY_ATTEMPTS
        with self._asking(name) as s3:
            while True:
                if listed:
                    # In this mode boto3 compares the body with the object's checksum, if any.
                    reply = s3.get_object(
                        Bucket=self.bucket, Key=key, IfMatch=listed.etag, ChecksumMode="ENABLED"
                    )
                else:
                    reply = s3.get_object(Bucket=self.bucket, Key=key)
                try:
                    return *_save(reply, target, algorithm), reply
                except failures.BROKEN:
                    if not (attempts := attempts - 1):
                        raise

    def _pages(self, *, deep: bool) -> list["ListObjectsV2OutputTypeDef"]:
        with self._asking() as s3:
            paginate = s3.get_paginator("list_objects_v2").paginate
            pages = list(
                paginate(Bucket=self.bucket, Prefix=self.prefix)
                if deep
                else paginate(Bucket=self.bucket, Prefix=self.prefix, Delimiter="/")
            )
            # To boto3, any page that a proxy serves with status 200 is an empty listing.
            if pages[-1].get("IsTruncated") is not False:
                raise failures.NotS3Error
            return pages

    @contextmanager
    def _asking(self, name: str = "") -> Iterator["S3Client"]:
        endpoint = None
        try:
            s3 = clients.client(self.role)
            endpoint = s3.meta.endpoint_url
            try:
                yield s3
            except ResponseParserError:
                raise failures.NotS3Error from None
        except failures.ERRORS as error:
            gone = ("NoSuchKey", "PreconditionFailed")
            if name and isinstance(error, ClientError) and failures.code(error) in gone:
                raise ObjectGone from None
            raise failures.explain(error, self.role, self.url(name), endpoint) from None


def _save(reply: "GetObjectOutputTypeDef", target: Path | None, algorithm: str) -> tuple[str, int]:
    digest, size = hashlib.new(algorithm, usedforsecurity=False), 0
    with closing(reply["Body"]) as body, (target or Path(os.devnull)).open("wb") as file:
        for chunk in body.iter_chunks(_CHUNK):
            digest.update(chunk)
            size += file.write(chunk)
    return digest.hexdigest(), size


def _stated_md5(reply: "GetObjectOutputTypeDef") -> str | None:
    """The ETag, unless parts, encryption or a directory bucket make it something else."""
    etag = reply.get("ETag", "").strip('"').lower()
    plain = (
        reply.get("ServerSideEncryption", "AES256") == "AES256"
        and "SSECustomerAlgorithm" not in reply
        and reply.get("StorageClass") != "EXPRESS_ONEZONE"
    )
    return etag if plain and re.fullmatch(r"[0-9a-f]{32}", etag) else None
