# The build context is the folder that bundle.sh writes.
FROM python:3.12-slim-bookworm

# KubeRay's health probes call wget. Debian withdraws old versions, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

# No virtual environment: KubeRay may start Ray in a login shell, which resets PATH.
COPY requirements.txt /bundle/
RUN pip install --no-cache-dir --requirement /bundle/requirements.txt
COPY *.whl /bundle/
RUN pip install --no-cache-dir --no-deps /bundle/*.whl \
    && useradd --create-home --uid 1000 islands

ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:
USER 1000
WORKDIR /home/islands
