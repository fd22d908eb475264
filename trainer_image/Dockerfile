# Build from the repository's root:
#   docker build -f trainer_image/Dockerfile -t errata-trainer:0.1.0 .
ARG BASE=docker.io/library/python:3.11.14-slim-bookworm

# A stage of its own, so that only a change of dependencies installs them again.
FROM ${BASE} AS requirements
COPY pyproject.toml scripts/requirements.py ./
RUN python requirements.py trainer >/requirements.txt

FROM ${BASE}
# The root file system is read-only in a pod, so Python could not cache bytecode there and would
# compile at every start. The official image ships its standard library without any.
RUN python -m compileall -q -x 'site-packages|/tests?/' \
        "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && python -m venv /opt/venv
# Without USER, getpass.getuser() fails for a user id that /etc/passwd does not list.
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONPATH=/app PYTHONUNBUFFERED=1 HOME=/tmp USER=errata \
    PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

WORKDIR /build
COPY --from=requirements /requirements.txt ./
COPY constraints.txt scripts/install-cpu-torch ./
# cpu, or cuda for NVIDIA GPUs, which adds about 5 GB.
ARG TORCH=cpu
RUN case "$TORCH" in \
        cpu) sh install-cpu-torch python ;; \
        cuda) ;; \
        *) echo "TORCH must be cpu or cuda" >&2; exit 1 ;; \
    esac \
    && pip install --constraint constraints.txt --requirement requirements.txt

# Built in, because a pod may have no network.
ENV ERRATA_CONVERTER=/opt/converter
COPY core/errata/errors.py errata/
COPY trainer_image/errata_trainer/formats/converter.py ./
RUN python converter.py /opt/converter \
    && python -m compileall -q /opt/converter && chmod -R a+rX /opt/converter

# For a mirror of the model hub.
ARG HF_ENDPOINT=https://huggingface.co
ARG HF_HUB_DISABLE_XET=0
# Before the source, so that a change of code does not download the readers' models again.
ENV ERRATA_READER_MODELS=/opt/reader-models
COPY core/errata/pinned.py errata/
COPY trainer_image/errata_trainer/reading/fetch.py ./
RUN python fetch.py /opt/reader-models && chmod -R a+rX /opt/reader-models

WORKDIR /app
COPY core/errata errata
COPY trainer_image/errata_trainer errata_trainer
# A checkout made under a strict umask would be unreadable to the pod's user.
RUN python -m compileall -q . && chmod -R a+rX .

# GKE mounts NVIDIA's driver here, and leaves finding it to the image.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib
USER 65532:65532
ENTRYPOINT ["python", "-m", "errata_trainer"]
