FROM buildpack-deps:bookworm-scm
WORKDIR /app
COPY history.sh /opt/history.sh
RUN bash /opt/history.sh && rm /opt/history.sh
