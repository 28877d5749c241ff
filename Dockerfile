FROM python:3.11-slim AS build
RUN python -m venv /opt/memeval
WORKDIR /source
COPY . .
RUN /opt/memeval/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 memeval && install -d -o memeval -g memeval -m 700 /data
COPY --from=build /opt/memeval /opt/memeval
ENV PATH=/opt/memeval/bin:$PATH MEMEVAL_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/memeval
VOLUME /data
EXPOSE 8000
CMD ["memeval", "serve", "--host", "0.0.0.0"]
