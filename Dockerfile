# The server, on the light install. docs/how-to/install.md says how to run it.
FROM python:3.13-slim

ENV PIP_NO_CACHE_DIR=1
WORKDIR /opt/halfbeat
COPY requirements-light.txt ./
RUN pip install --no-deps --only-binary :all: --requirement requirements-light.txt
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN pip install --no-deps .

RUN useradd --uid 1000 --create-home halfbeat && install -d -o halfbeat /cache
USER halfbeat
WORKDIR /home/halfbeat
# Downloaded models, and the graphs and indexes that are built from them.
ENV HF_HOME=/cache/huggingface HALFBEAT_CACHE=/cache/halfbeat
VOLUME /cache

EXPOSE 8000
# The first start downloads the models before it listens.
HEALTHCHECK --start-period=20m --timeout=10s \
    CMD ["python", "-c", "import httpx2; httpx2.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]
# On this address the server refuses to start without HALFBEAT_API_KEY.
ENTRYPOINT ["halfbeat", "serve", "--host", "0.0.0.0"]
