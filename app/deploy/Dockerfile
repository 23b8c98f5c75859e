# From the repository's root: docker build -f app/deploy/Dockerfile -t benchwarden-app .
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /source/
COPY runner /source/runner
COPY app/benchwarden_app /source/app/benchwarden_app
RUN pip install --no-cache-dir '/source[app]' \
    && useradd --system --create-home benchwarden \
    && install -d -o benchwarden -m 700 /data

USER benchwarden
ENV BENCHWARDEN_DATA=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["benchwarden-app"]
CMD ["serve", "--host", "0.0.0.0"]
