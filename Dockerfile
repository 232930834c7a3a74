FROM python:3.12.12-slim-bookworm AS build
ARG EXTRAS=pdf,postgres,styles,tracing
COPY . /source
RUN python -m venv /opt/longdive \
    && /opt/longdive/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.12.12-slim-bookworm
# The fonts are for PDF exports in Chinese, Japanese, Korean, Arabic and other scripts.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-noto-cjk fonts-noto-core && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 longdive
COPY --from=build /opt/longdive /opt/longdive
ENV PATH=/opt/longdive/bin:$PATH
USER 10001
WORKDIR /home/longdive
CMD ["longdive", "worker"]
