# The App with PostgreSQL. Put POSTGRES_PASSWORD and the App's variables in a file .env beside this
# one, then: docker compose up -d && docker compose logs app
name: benchwarden

services:
  app:
    build:
      context: ../..
      dockerfile: app/deploy/Dockerfile
    restart: unless-stopped
    init: true
    depends_on:
      database:
        condition: service_healthy
    env_file: .env
    environment:
      DATABASE_URL: postgresql://benchwarden@database/benchwarden
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    # On loopback, for a proxy that speaks HTTPS.
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["credentials:/data"]

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: benchwarden
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, benchwarden]
      interval: 5s
      retries: 12
    volumes: ["database:/var/lib/postgresql/data"]

volumes:
  credentials:
  database:
