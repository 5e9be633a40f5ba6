package service

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests"
)

var (
	// databaseImage matches the images of databases, caches and brokers, and those that are named after one.
	databaseImage = regexp.MustCompile(`^(?:.*[-_])?(?:postgres(?:ql)?|postgis|pgvector|timescaledb|spilo|mysql|mariadb|percona|mssql|mongo(?:db)?|` +
		`redis|valkey|keydb|dragonfly|memcached|cassandra|scylla|cockroach|yugabyte|clickhouse|elasticsearch|opensearch|solr|etcd|couchdb|couchbase|` +
		`influxdb|neo4j|arangodb|rethinkdb|surrealdb|qdrant|minio|rabbitmq|kafka|redpanda|zookeeper|nats)` +
		`(?:[-_](?:server|community|enterprise|stack|cluster|ha|repmgr|sentinel|streaming|alpine|ubi\d*|rhel\d*|centos\d*|\d+))*$`)
	// databasePorts are those of PostgreSQL, MySQL, SQL Server, Oracle, MongoDB, Redis, Memcached and Cassandra.
	databasePorts = []string{"5432", "3306", "1433", "1521", "27017", "6379", "11211", "9042"}
	exporterImage = regexp.MustCompile(`(?:^|[-_])exporter$|^kube-state-metrics$`)
)

// imageName returns the last part of the image's repository, such as "envoy".
func (s *Service) imageName() string {
	name, _, _ := strings.Cut(s.Container.Image.Text, "@")
	name, _, _ = strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	return strings.ToLower(name)
}

// isDatabase reports whether the container is another project's database. Its
// clients hold their connections, and reconnect by themselves.
func (s *Service) isDatabase() bool {
	onDatabasePort := func(service manifests.Service) bool { return slices.Contains(databasePorts, service.Port) }
	return s.Program == nil && (databaseImage.MatchString(s.imageName()) || slices.ContainsFunc(s.Container.Services, onDatabasePort))
}

// servesOnlyMetrics goes by what the program was seen to serve, and by the image's name where there is no program.
func (s *Service) servesOnlyMetrics() bool {
	if s.Program == nil {
		return exporterImage.MatchString(s.imageName())
	}
	return (s.Shutdown.Handled || s.Shutdown.HasSideServer) && !s.Shutdown.Listens && len(s.Shutdown.Lost) == 0
}

// traffic returns the Services whose requests it would matter to lose, the likeliest first.
func (s *Service) traffic() []manifests.Service {
	if services := s.Container.Services; len(services) > 0 && !services[0].Side && !s.isDatabase() && !s.servesOnlyMetrics() {
		return services
	}
	return nil
}
