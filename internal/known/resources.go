package known

import "time"

var stores = []Library{
	{
		Name: "sqlx", Packages: list("github.com/jmoiron/sqlx"),
		Resources: []Resource{{Noun: "database pool", Open: list("Open", "Connect", "ConnectContext", "MustOpen", "MustConnect"), Close: list("DB.Close")}},
		Writes:    list("*.Exec", "*.ExecContext", "*.MustExec*", "*.NamedExec*"),
		Harmless:  list("NewDb"),
	},
	{
		Name: "gorm", Packages: list("gorm.io/gorm"),
		// gorm.DB has no Close of its own: the pool is closed through the result of DB.DB.
		Resources: []Resource{{Noun: "database pool", Open: list("Open")}},
		Writes:    list("DB.Create", "DB.CreateInBatches", "DB.Save", "DB.Update*", "DB.Delete", "DB.Exec"),
	},
	{
		Name: "pgx", Packages: list("github.com/jackc/pgx/v5/pgxpool"),
		Resources: []Resource{{Noun: "database pool", Open: list("New", "NewWithConfig"), Close: list("Pool.Close")}},
		Writes:    list("*.Exec", "*.CopyFrom", "*.SendBatch"),
	},
	{
		Name: "pgx v4", Packages: list("github.com/jackc/pgx/v4/pgxpool"),
		Resources: []Resource{{Noun: "database pool", Open: list("Connect", "ConnectConfig"), Close: list("Pool.Close")}},
	},
	{Name: "pgx", Packages: list("github.com/jackc/pgx/v5"), Writes: list("*.Exec", "*.CopyFrom", "*.SendBatch")},
	{
		Name: "go-redis", Packages: list("github.com/redis/go-redis/v9", "github.com/go-redis/redis/v8"),
		Resources: []Resource{{
			Noun: "Redis client", Open: list("NewClient", "NewClusterClient", "NewFailoverClient", "NewFailoverClusterClient", "NewUniversalClient", "NewRing"),
			Close: list("Client.Close", "ClusterClient.Close", "UniversalClient.Close", "Ring.Close"),
		}},
		Polls: list("*.XReadGroup"), Acks: list("*.XAck*"),
		// Set and its kin are left out: they are how a cache is refreshed.
		Writes: list("*.XAdd", "*.LPush", "*.RPush", "*.Publish"),
	},
	{
		Name: "rueidis and valkey-go", Packages: list("github.com/redis/rueidis", "github.com/valkey-io/valkey-go"),
		Resources: []Resource{{Noun: "Redis client", Open: list("NewClient"), Close: list("Client.Close")}},
	},
	{
		Name: "redigo", Packages: list("github.com/gomodule/redigo/redis"),
		Resources: []Resource{{Noun: "Redis pool", Literal: "Pool", Open: list("NewPool"), Close: list("Pool.Close")}},
	},
	{
		Name: "gocql", Packages: list("github.com/gocql/gocql"),
		Resources: []Resource{{Noun: "Cassandra session", Open: list("NewSession", "ClusterConfig.CreateSession"), Close: list("Session.Close")}},
		Writes:    list("Query.Exec", "Session.ExecuteBatch"),
	},
	{
		Name: "etcd", Packages: list("go.etcd.io/etcd/client/v3"),
		Resources: []Resource{{Noun: "etcd client", Open: list("New", "NewFromURL*"), Close: list("Client.Close")}},
	},
	{
		Name: "Mongo v1", Packages: list("go.mongodb.org/mongo-driver/mongo"),
		Resources: []Resource{{Noun: "Mongo client", Open: list("Connect", "NewClient"), Close: list("Client.Disconnect")}},
	},
	{
		Name: "Mongo", Packages: list("go.mongodb.org/mongo-driver/v2/mongo"),
		Resources: []Resource{{Noun: "Mongo client", Open: list("Connect"), Close: list("Client.Disconnect")}},
		Writes:    list("Collection.Insert*", "Collection.Update*", "Collection.Replace*", "Collection.Delete*", "Collection.FindOneAnd*", "Collection.BulkWrite"),
	},
}

var brokers = []Library{
	{
		Name: "sarama", Packages: list("github.com/IBM/sarama", "github.com/Shopify/sarama"),
		Resources: []Resource{
			{Noun: "Kafka producer", Open: list("NewAsyncProducer*"), Close: list("AsyncProducer.Close"), AsyncClose: list("AsyncProducer.AsyncClose"), Loses: LosesData},
			{Noun: "Kafka producer", Open: list("NewSyncProducer*"), Close: list("SyncProducer.Close")},
			{Noun: "Kafka client", Open: list("NewClient"), Close: list("Client.Close")},
			{Noun: "Kafka consumer group", Open: list("NewConsumerGroup", "NewConsumerGroupFromClient"), Close: list("ConsumerGroup.Close"), Loses: LosesMessages, Consumer: true},
		},
		Sessions: list("ConsumerGroup.Consume"), Acks: list("ConsumerGroupSession.MarkMessage", "ConsumerGroupSession.Commit"),
		Writes: list("SyncProducer.SendMessage*", "AsyncProducer.Input"),
	},
	{
		Name: "kafka-go", Packages: list("github.com/segmentio/kafka-go"),
		Resources: []Resource{
			{Noun: "Kafka writer", Literal: "Writer", Open: list("NewWriter"), Close: list("Writer.Close"), Loses: LosesData, LosesWith: list("Async")},
			{Noun: "Kafka reader", Open: list("NewReader"), Close: list("Reader.Close"), Loses: LosesMessages, LosesWith: list("GroupID"), Consumer: true},
		},
		Receives: list("Reader.FetchMessage", "Reader.ReadMessage"), Acks: list("Reader.CommitMessages"), Writes: list("Writer.WriteMessages"),
	},
	{
		Name: "franz-go", Packages: list("github.com/twmb/franz-go/pkg/kgo"),
		Resources: []Resource{{
			Noun: "Kafka client", Open: list("NewClient"), Close: list("Client.Close", "Client.CloseAllowingRebalance"),
			Flush: list("Client.Flush"), Buffers: list("Client.Produce", "Client.TryProduce"), Loses: LosesMessages, LosesWith: list("ConsumerGroup"),
		}},
		Receives: list("Client.PollFetches", "Client.PollRecords"), Acks: list("Client.Commit*", "Client.MarkCommitRecords"),
		Writes: list("Client.ProduceSync"), CallsBack: list("Fetches.EachRecord", "Fetches.EachPartition", "Fetches.EachTopic"),
	},
	{
		Name: "confluent-kafka-go", Packages: list("github.com/confluentinc/confluent-kafka-go/v2/kafka"),
		Resources: []Resource{
			{Noun: "Kafka producer", Open: list("NewProducer"), Close: list("Producer.Close"), Flush: list("Producer.Flush"), Loses: LosesData},
			{Noun: "Kafka consumer", Open: list("NewConsumer"), Close: list("Consumer.Close"), Loses: LosesMessages, Consumer: true},
		},
		Polls: list("Consumer.Poll", "Consumer.ReadMessage"), Acks: list("Consumer.Commit", "Consumer.CommitMessage", "Consumer.CommitOffsets"),
		Writes: list("Producer.Produce"),
	},
	{
		Name: "RabbitMQ", Packages: list("github.com/rabbitmq/amqp091-go", "github.com/streadway/amqp"),
		Resources: []Resource{{
			Noun: "RabbitMQ connection", Open: list("Dial", "DialTLS*", "DialConfig"), Close: list("Connection.Close*"), Loses: LosesMessages,
		}},
		Deliveries: list("Channel.Consume*"), Cancels: list("Channel.Cancel", "Channel.Close"),
		Acks: list("Delivery.Ack", "Channel.Ack"), Writes: list("Channel.Publish*"),
	},
	{
		Name: "NATS", Packages: list("github.com/nats-io/nats.go"),
		Resources: []Resource{{
			Noun: "NATS connection", Open: list("Connect"), Close: list("Conn.Close"), AsyncClose: list("Conn.Drain"), Loses: LosesData,
			Flush: list("Conn.Flush", "Conn.FlushTimeout", "Conn.FlushWithContext"), FlushSuffices: true,
			ClosedHandler: "ClosedHandler", Limit: Limit{30 * time.Second, list("DrainTimeout")},
		}},
		Subscribes: list("*.Subscribe", "*.QueueSubscribe", "*.SubscribeSync", "*.QueueSubscribeSync*", "*.ChanSubscribe", "*.ChanQueueSubscribe"),
		Polls:      list("Subscription.NextMsg", "Subscription.Fetch"), Receives: list("Subscription.NextMsgWithContext"),
		Acks: list("Msg.Ack", "Msg.AckSync"), Writes: list("*.Publish*"), Harmless: list("Conn.JetStream", "ClosedHandler", "Conn.SetClosedHandler"),
	},
	{
		Name: "NATS JetStream", Packages: list("github.com/nats-io/nats.go/jetstream"),
		Subscribes: list("Consumer.Consume", "Consumer.Messages"), Polls: list("Consumer.Fetch*", "Consumer.Next", "MessagesContext.Next"),
		Acks: list("Msg.Ack", "Msg.DoubleAck"), Writes: list("*.Publish*"), Harmless: list("New*"),
	},
	{Name: "Google Pub/Sub", Packages: list("cloud.google.com/go/pubsub/v2"), Sessions: list("Subscriber.Receive")},
	{Name: "Google Pub/Sub v1", Packages: list("cloud.google.com/go/pubsub"), Sessions: list("Subscription.Receive")},
	{
		Name: "Amazon SQS", Packages: list("github.com/aws/aws-sdk-go-v2/service/sqs"),
		Polls: list("Client.ReceiveMessage"), Acks: list("Client.DeleteMessage*"), Writes: list("Client.SendMessage*"),
	},
}

var telemetry = []Library{
	{
		Name: "OpenTelemetry traces", Packages: list("go.opentelemetry.io/otel/sdk/trace"),
		Resources: []Resource{tracerProvider()},
	},
	{
		Name: "OpenTelemetry metrics", Packages: list("go.opentelemetry.io/otel/sdk/metric"),
		Resources: []Resource{provider("meter provider", "MeterProvider", "NewPeriodicReader")},
	},
	{
		Name: "OpenTelemetry from a configuration file", Packages: list("go.opentelemetry.io/contrib/otelconf"),
		Resources: []Resource{{Noun: "OpenTelemetry SDK", Open: list("NewSDK"), Close: list("SDK.Shutdown"), Loses: LosesData, Telemetry: true}},
	},
	{
		Name: "OpenTelemetry logs", Packages: list("go.opentelemetry.io/otel/sdk/log"),
		Resources: []Resource{provider("logger provider", "LoggerProvider", "NewBatchProcessor")},
	},
	{
		Name:     "other instrumentation",
		Packages: list("go.opentelemetry.io/...", "go.opencensus.io/...", "github.com/opentracing/opentracing-go/...", "github.com/prometheus/client_golang/...", "github.com/redis/go-redis/extra/...", "github.com/go-playground/validator/v10"),
		Harmless: list("*"),
	},
}

func provider(noun, name string, batchers ...string) Resource {
	return Resource{
		Noun: noun, Open: list("New" + name), Close: list(name + ".Shutdown"), Flush: list(name + ".ForceFlush"), FlushSuffices: true,
		Loses: LosesData, LosesWith: batchers, Telemetry: true,
	}
}

// tracerProvider can also be flushed through the processor that it was given.
func tracerProvider() Resource {
	r := provider("tracer provider", "TracerProvider", "WithBatcher", "NewBatchSpanProcessor")
	r.Flush = append(r.Flush, "SpanProcessor.ForceFlush", "SpanProcessor.Shutdown")
	return r
}
