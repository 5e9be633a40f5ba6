package known

import (
	"time"

	"github.com/gracelint/gracelint/internal/shutdown"
)

var stopSignals = []shutdown.Signal{shutdown.SIGINT, shutdown.SIGTERM}

var servers = []Library{
	{
		Name: "gRPC", Packages: list("google.golang.org/grpc"),
		Servers:  []Server{{Type: "Server", Serve: list("Serve"), Drain: list("GracefulStop"), Stop: list("Stop"), ServeWaits: true, Router: true}},
		Harmless: list("Server.RegisterService", "Server.GetServiceInfo", "ServiceRegistrar.RegisterService", "With*"),
	},
	{
		Name: "gRPC xDS", Packages: list("google.golang.org/grpc/xds"),
		Servers:  []Server{{Type: "GRPCServer", Serve: list("Serve"), Drain: list("GracefulStop"), Stop: list("Stop"), ServeWaits: true}},
		Harmless: list("GRPCServer.RegisterService", "GRPCServer.GetServiceInfo"),
	},
	{
		Name:     "gRPC services and interceptors",
		Packages: list("google.golang.org/grpc/reflection", "google.golang.org/grpc/health/...", "google.golang.org/grpc/metadata", "google.golang.org/grpc/channelz/service", "github.com/grpc-ecosystem/go-grpc-prometheus", "github.com/grpc-ecosystem/go-grpc-middleware/..."),
		Harmless: list("*"),
	},
	{
		Name: "gin", Packages: list("github.com/gin-gonic/gin"),
		Servers: []Server{{Type: "Engine", Serve: list("Run", "RunTLS", "RunUnix", "RunFd", "RunListener", "RunQUIC"), Router: true, ErrServerClosed: true}},
	},
	{
		Name: "echo v4", Packages: list("github.com/labstack/echo/v4"),
		Servers: []Server{{
			Type: "Echo", Serve: list("Start", "StartTLS", "StartAutoTLS", "StartH2CServer", "StartServer"), Drain: list("Shutdown"), Stop: list("Close"),
			ErrServerClosed: true, Inner: list("TLSServer", "Server"), Router: true,
		}},
		Exits: list("Logger.Fatal*"), Panics: list("Logger.Panic*"), Harmless: list("Logger.*"),
	},
	{Name: "echo v5", Packages: list("github.com/labstack/echo/v5"), Source: true},
	{
		Name: "fasthttp", Packages: list("github.com/valyala/fasthttp"),
		Servers: []Server{
			{Type: "Server", Serve: list("ListenAndServe*", "Serve", "ServeTLS*"), Drain: list("ShutdownWithContext", "Shutdown")},
			{Serve: list("ListenAndServe*", "Serve", "ServeTLS*")},
		},
	},
	{
		Name: "fiber", Packages: list("github.com/gofiber/fiber/v2", "github.com/gofiber/fiber/v3"),
		Servers: []Server{{
			Type: "App", Serve: list("Listen*"), Drain: list("ShutdownWithContext", "ShutdownWithTimeout", "Shutdown"),
			Router: true, TimedDrain: "ShutdownWithTimeout", StopContext: "GracefulContext", Core: "server",
		}},
	},
	{
		Name: "HTTP/3", Packages: list("github.com/quic-go/quic-go/http3"),
		Servers: []Server{
			{Type: "Server", Serve: list("ListenAndServe*", "Serve", "ServeListener"), Drain: list("Shutdown"), Stop: list("Close"), ErrServerClosed: true},
			{Serve: list("ListenAndServe*"), ErrServerClosed: true},
		},
	},
	{
		Name: "miekg/dns", Packages: list("github.com/miekg/dns"),
		Servers: []Server{
			{Type: "Server", Serve: list("ListenAndServe", "ActivateAndServe"), Drain: list("ShutdownContext", "Shutdown"), ServeWaits: true},
			{Serve: list("ListenAndServe*", "ActivateAndServe")},
		},
	},
	{Name: "cmux", Packages: list("github.com/soheilhy/cmux"), Model: "Serve, which returns when a server on one of its listeners starts to drain"},
	{
		Name: "Prometheus exporter-toolkit", Packages: list("github.com/prometheus/exporter-toolkit/web"),
		Servers: []Server{{Serve: list("ListenAndServe", "Serve", "ServeMultiple"), ErrServerClosed: true}},
	},
	{Name: "HTTP/2", Packages: list("golang.org/x/net/http2"), Harmless: list("ConfigureServer")},
	{
		Name: "metrics, profile and health handlers",
		Packages: list(
			"github.com/prometheus/client_golang/prometheus/promhttp", "github.com/heptiolabs/healthcheck", "github.com/alexliesenfeld/health",
			"github.com/hellofresh/health-go/v5", "github.com/gin-contrib/pprof", "github.com/labstack/echo-contrib/echoprometheus",
			"github.com/gofiber/fiber/v2/middleware/pprof", "github.com/gofiber/fiber/v2/middleware/healthcheck", "github.com/arl/statsviz",
			"k8s.io/apiserver/pkg/server/healthz", "github.com/felixge/fgprof", "contrib.go.opencensus.io/exporter/prometheus", "go.opencensus.io/zpages",
		),
		Side: true, Harmless: list("*"),
	},
}

var owners = []Library{
	{
		Name: "fx", Packages: list("go.uber.org/fx"), Notifies: list("App.Run", "App.Done", "App.Wait"),
		Model: "constructors, hooks, Run, Start and Stop; 15s by default",
	},
	{
		Name: "go-zero", Packages: list("github.com/zeromicro/go-zero/rest"),
		Owners: []Owner{goZero("Server.Start", "Server.StartWithOpts")},
	},
	{Name: "go-zero", Packages: list("github.com/zeromicro/go-zero/zrpc"), Owners: []Owner{goZero("RpcServer.Start")}},
	{Name: "go-zero", Packages: list("github.com/zeromicro/go-zero/core/service"), Owners: []Owner{goZero("ServiceGroup.Start")}},
	{
		Name: "controller-runtime", Packages: list("sigs.k8s.io/controller-runtime", "sigs.k8s.io/controller-runtime/pkg/manager/signals"),
		Signals: list("SetupSignalHandler"),
	},
	{
		Name: "controller-runtime", Packages: list("sigs.k8s.io/controller-runtime/pkg/manager"),
		Owners: []Owner{{
			Run: list("Manager.Start"), Adds: list("Manager.Add"), Limit: Limit{30 * time.Second, list("GracefulShutdownTimeout")},
			Routes: list("GetWebhookServer", "NewWebhookManagedBy", "WebhookManagedBy", "SetupWebhookWithManager"),
		}},
	},
	{
		Name: "Kubernetes apiserver", Packages: list("k8s.io/apiserver/pkg/server"), Signals: list("SetupSignalContext", "SetupSignalHandler"),
		Owners: []Owner{{
			Run: list("preparedGenericAPIServer.Run", "preparedGenericAPIServer.RunWithContext"), Limit: Limit{time.Minute, list("RequestTimeout")},
		}},
	},
	{
		Name: "asynq", Packages: list("github.com/hibiken/asynq"),
		Owners: []Owner{
			{
				Run: list("Server.Run"), Start: list("Server.Start"), Stop: list("Server.Shutdown"), Signals: stopSignals,
				Limit: Limit{8 * time.Second, list("ShutdownTimeout")}, Consumes: true,
			},
			{Run: list("Scheduler.Run"), Stop: list("Scheduler.Shutdown"), Signals: stopSignals, Consumes: true},
		},
	},
	{
		Name: "watermill", Packages: list("github.com/ThreeDotsLabs/watermill/message"),
		Owners: []Owner{{Run: list("Router.Run"), Stop: list("Router.Close"), Limit: Limit{30 * time.Second, list("CloseTimeout")}, Consumes: true}},
		Model:  "plugin.SignalsHandler",
	},
	{
		Name: "Temporal", Packages: list("go.temporal.io/sdk/worker"), Signals: list("InterruptCh"),
		Owners: []Owner{{Run: list("Worker.Run"), Start: list("Worker.Start"), Stop: list("Worker.Stop"), Limit: Limit{0, list("WorkerStopTimeout")}, Consumes: true}},
	},
	{
		Name: "hertz", Packages: list("github.com/cloudwego/hertz/pkg/app/server"),
		Owners: []Owner{{
			Run: list("Hertz.Spin"), Signals: []shutdown.Signal{shutdown.SIGHUP, shutdown.SIGINT, shutdown.SIGTERM},
			Limit: Limit{5 * time.Second, list("WithExitWaitTime")},
		}},
	},
}

// goZero describes a call of go-zero, which subscribes when its proc package is imported, as each of these does.
func goZero(run ...string) Owner {
	return Owner{Run: run, Signals: stopSignals, Delay: time.Second, Limit: Limit{5500 * time.Millisecond, list("WaitTime", "SetTimeToForceQuit")}}
}

var controlFlow = []Library{
	{Name: "errgroup", Packages: list("golang.org/x/sync/errgroup"), Waits: list("Group.Wait"), Model: "Go, Wait and WithContext"},
	{Name: "cobra", Packages: list("github.com/spf13/cobra"), ExitsOnError: list("CheckErr"), Model: "each command that can serve, with its hooks, flags and context"},
	{
		Name: "Kubernetes component-base", Packages: list("k8s.io/component-base/cli", "k8s.io/component-base/cli/flag"),
		Harmless: list("SetUsageAndHelpFunc"), Model: "Run, which runs a cobra command",
	},
	{Name: "ff", Packages: list("github.com/peterbourgon/ff/v4", "github.com/peterbourgon/ff/v3/ffcli"), Model: "each command that can serve, with its context"},
	{Name: "go-flags", Packages: list("github.com/jessevdk/go-flags"), Model: "each command that can serve, with its tags"},
	{Name: "urfave/cli", Packages: list("github.com/urfave/cli/v2", "github.com/urfave/cli/v3"), Model: "each command that can serve, with its hooks, flags and context"},
	{
		Name: "kong", Packages: list("github.com/alecthomas/kong"), Exits: list("*.Fatalf"), ExitsOnError: list("*.FatalIfErrorf"),
		Model: "each command that can serve, with its tags and bindings",
	},
	{Name: "kingpin", Packages: list("github.com/alecthomas/kingpin/v2"), Exits: list("Fatalf", "FatalUsage*", "*.Fatalf", "*.FatalUsage*"), ExitsOnError: list("FatalIfError", "*.FatalIfError"), Model: "commands, flags, variables and actions"},
	{
		Name: "Kubernetes informers and clients", Unread: true,
		Packages: list("k8s.io/client-go/tools/cache", "k8s.io/client-go/informers/...", "k8s.io/client-go/dynamic/...", "k8s.io/client-go/kubernetes/...", "k8s.io/client-go/rest"),
	},
	{Name: "protobuf", Packages: list("google.golang.org/protobuf/..."), Unread: true},
	{Name: "retry-go", Packages: list("github.com/avast/retry-go/v4"), CallsBack: list("Do", "DoWithData")},
	{Name: "backoff", Packages: list("github.com/cenkalti/backoff/v4"), CallsBack: list("Retry*")},
	{Name: "go-retry", Packages: list("github.com/sethvargo/go-retry"), CallsBack: list("Do")},
}
