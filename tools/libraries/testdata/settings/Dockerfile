FROM golang:1.26 AS build
COPY . .
RUN go build -o /out/settings .

FROM scratch
COPY --from=build /out/settings /settings
WORKDIR /work
ENTRYPOINT ["/settings"]
