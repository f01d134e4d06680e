FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
# The lock file also holds the development tools, so it serves here only to fix the versions.
RUN sed -n 's/^\([a-z0-9].*\) \\$/\1/p' requirements.txt > /tmp/versions.txt \
    && python -m venv /opt/headrace \
    && /opt/headrace/bin/pip install --no-cache-dir --constraint /tmp/versions.txt ".[azure,gcs,s3,sftp]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home headrace && install --directory --owner headrace --mode 700 /data
COPY --from=build /opt/headrace /opt/headrace
ENV PATH=/opt/headrace/bin:$PATH HEADRACE_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/headrace
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "--config", "python:config.server.gunicorn", "--bind", "0.0.0.0:8000"]
