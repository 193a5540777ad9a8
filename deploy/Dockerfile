FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/claimlog \
    && /opt/claimlog/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home claimlog
COPY --from=build /opt/claimlog /opt/claimlog
ENV PATH=/opt/claimlog/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
EXPOSE 8000
ENTRYPOINT ["claimlog"]
CMD ["serve", "--host", "0.0.0.0"]
