# From the root of relight's repository:
#   docker build -f examples/deploy/Dockerfile -t relight-agent .
#   docker run -d --name agent --restart unless-stopped -v agent-work:/work relight-agent
#   docker exec agent relight run web -- python3 -m http.server 8000
#   docker restart agent && docker exec agent relight boot
FROM python:3.12-slim

RUN apt-get update \
 && apt-get install -y --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 agent \
 && install -d -o agent -g agent /work

RUN --mount=type=bind,target=/src,rw pip install --no-cache-dir "/src[panel]"
COPY examples/deploy/start.sh /usr/local/share/relight/start.sh

USER 1000
ENV RELIGHT_PROJECT=/work
WORKDIR /work
VOLUME /work

# Exits 1 when something wanted is not running.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["relight", "status"]
# The script execs `relight serve`, which is then PID 1. No other init is needed.
ENTRYPOINT ["sh", "/usr/local/share/relight/start.sh"]
