FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /out/api .

FROM debian:13-slim
COPY --from=build /out/api /app/api
USER 65532
EXPOSE 8080
ENTRYPOINT /app/api
