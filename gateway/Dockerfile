# Build from the repository's root:
#   docker build -f gateway/Dockerfile -t errata-gateway:0.1.0 .
ARG BASE=docker.io/library/python:3.11.14-slim-bookworm

# A stage of its own, so that only a change of dependencies installs them again.
FROM ${BASE} AS requirements
COPY pyproject.toml scripts/requirements.py ./
RUN python requirements.py gateway >/requirements.txt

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
COPY constraints.txt ./
RUN pip install --constraint constraints.txt --requirement requirements.txt

WORKDIR /app
COPY core/errata errata
COPY gateway/errata_gateway errata_gateway
# A checkout made under a strict umask would be unreadable to the pod's user.
RUN python -m compileall -q . && chmod -R a+rX .

# For a mirror of the model hub.
ARG HF_ENDPOINT=https://huggingface.co
ARG HF_HUB_DISABLE_XET=0
ENV ERRATA_ROUTER_MODEL=/opt/router-model
RUN python -m errata_gateway.routing.fetch /opt/router-model

# Left to itself, glibc keeps what large bodies took, for each thread apart, where later requests
# cannot use it. The tests of limits read these values.
ENV MALLOC_ARENA_MAX=2 MALLOC_MMAP_THRESHOLD_=1048576 MALLOC_TRIM_THRESHOLD_=8388608

USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["python", "-m", "errata_gateway"]
