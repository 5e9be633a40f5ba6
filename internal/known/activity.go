package known

import (
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
)

// An Activity is what a call does for a request or a job. Unlike a role, it starts and stops nothing.
type Activity int

// The activities.
const (
	NoActivity Activity = iota
	// Stores changes something outside the process: a file, a mailbox, another service.
	Stores
	// Fetches sends the HTTP request that it is given, which stores something unless its method is a safe one.
	Fetches
	// Invokes calls the gRPC method that it is given.
	Invokes
	// Queries runs SQL, which stores something unless it is a SELECT.
	Queries
	// OpensFile returns a file to write to.
	OpensFile
	// Prints writes to its receiver or its first argument, which may be a file or a connection.
	Prints
	// Connects returns a connection, and Hijacks that of a request, which its server then no longer tracks.
	Connects
	Hijacks
	// Reads blocks until the connection behind it has data.
	Reads
	// Flushes sends a part of a response.
	Flushes
	// SwapsContext gives a request another context.
	SwapsContext
	// Forwards passes a request on to the next handler.
	Forwards
	// Spawns runs a function in a goroutine.
	Spawns
	// Rejects gives a message back, or with false as its last argument, drops it.
	Rejects
	// Unsubscribes drops the messages that a subscription holds, and Settles lets its callback work through them.
	Unsubscribes
	Settles
	// RunsChild starts a process, or replaces this one.
	RunsChild
)

type activities map[Activity][]string

var websocketReads = list("Conn.Read*", "Conn.NextReader", "Codec.Receive")

// activitiesByPackage is keyed by import paths without their major version. "path/*" covers the packages directly below.
var activitiesByPackage = map[string]activities{
	"net/http": {
		Stores: list("Post", "PostForm", "Client.Post", "Client.PostForm"), Fetches: list("Client.Do"),
		Hijacks: list("*.Hijack"), Flushes: list("*.Flush"), SwapsContext: list("Request.WithContext", "Request.Clone"), Forwards: list("*.ServeHTTP"),
	},
	"net": {
		Connects: list("Dial*", "Dialer.Dial*", "ListenPacket", "ListenUDP", "ListenMulticastUDP", "ListenUnixgram", "ListenConfig.ListenPacket"),
		Reads:    list("*.Read*"), Prints: list("*.Write*"),
	},
	"crypto/tls":    {Connects: list("Dial*"), Reads: list("Conn.Read"), Prints: list("Conn.Write")},
	"net/smtp":      {Stores: list("SendMail", "Client.Data")},
	"os":            {Stores: list("WriteFile", "Rename"), OpensFile: list("Create", "OpenFile"), Prints: list("File.Write*"), Reads: list("File.Read"), RunsChild: list("StartProcess")},
	"os/exec":       {RunsChild: list("Cmd.Run", "Cmd.Start", "Cmd.Output", "Cmd.CombinedOutput")},
	"syscall":       {RunsChild: list("Exec", "ForkExec")},
	"io":            {Reads: list("Read*", "*.Read"), Prints: list("Copy*", "WriteString", "*.Write")},
	"io/ioutil":     {Stores: list("WriteFile")},
	"fmt":           {Prints: list("Fprint*")},
	"bufio":         {Reads: list("Reader.Read*", "ReadWriter.Read*", "Reader.Peek", "Scanner.Scan"), Prints: list("Writer.Write*")},
	"encoding/json": {Reads: list("Decoder.Decode"), Prints: list("Encoder.Encode")},
	"encoding/gob":  {Reads: list("Decoder.Decode"), Prints: list("Encoder.Encode")},
	"encoding/csv":  {Prints: list("Writer.Write*")},
	"database/sql":  {Queries: list("*.Query*", "*.Exec*")},
	"sync":          {Spawns: list("WaitGroup.Go")},
	"time":          {Spawns: list("AfterFunc")},

	"golang.org/x/sys/unix":            {RunsChild: list("Exec")},
	"golang.org/x/sync/errgroup":       {Spawns: list("Group.Go", "Group.TryGo")},
	"github.com/sourcegraph/conc":      {Spawns: list("WaitGroup.Go")},
	"github.com/sourcegraph/conc/pool": {Spawns: list("*.Go")},

	"github.com/jmoiron/sqlx":      {Queries: list("*.Query*", "*.Get*", "*.NamedQuery*")},
	"github.com/jackc/pgx":         {Queries: list("*.Query*", "*.Exec")},
	"github.com/jackc/pgx/pgxpool": {Queries: list("*.Query*", "*.Exec")},

	"google.golang.org/grpc":            {Invokes: list("*.Invoke")},
	"github.com/gin-gonic/gin":          {Flushes: list("Context.SSEvent", "Context.Stream", "ResponseWriter.Flush"), Hijacks: list("ResponseWriter.Hijack"), Forwards: list("Context.Next", "*.ServeHTTP")},
	"github.com/labstack/echo":          {Flushes: list("Response.Flush"), Hijacks: list("Response.Hijack"), SwapsContext: list("Context.SetRequest"), Forwards: list("*.ServeHTTP")},
	"github.com/gofiber/fiber":          {SwapsContext: list("Ctx.SetUserContext", "Ctx.SetContext"), Forwards: list("Ctx.Next")},
	"github.com/gorilla/websocket":      {Hijacks: list("Upgrader.Upgrade", "Upgrade"), Connects: list("Dialer.Dial*"), Reads: websocketReads, Prints: list("Conn.Write*")},
	"github.com/coder/websocket":        {Hijacks: list("Accept"), Reads: websocketReads, Prints: list("Conn.Write*")},
	"github.com/coder/websocket/wsjson": {Reads: list("Read"), Prints: list("Write")},
	"nhooyr.io/websocket":               {Hijacks: list("Accept"), Reads: websocketReads, Prints: list("Conn.Write*")},
	"nhooyr.io/websocket/wsjson":        {Reads: list("Read"), Prints: list("Write")},
	"github.com/gobwas/ws":              {Hijacks: list("UpgradeHTTP")},
	"github.com/gobwas/ws/wsutil":       {Reads: list("Read*"), Prints: list("Write*")},

	"github.com/rabbitmq/amqp091-go": {Rejects: list("*.Nack", "*.Reject")},
	"github.com/streadway/amqp":      {Rejects: list("*.Nack", "*.Reject")},
	"github.com/nats-io/nats.go": {
		Stores: list("Msg.Respond*"), Unsubscribes: list("Subscription.Unsubscribe"), Settles: list("Subscription.Drain"),
	},

	"github.com/aws/aws-sdk-go-v2/service/*": {Stores: list("Client.Put*", "Client.Publish*", "Client.Send*", "Client.UpdateItem", "Client.BatchWrite*", "Client.TransactWrite*")},
	"github.com/minio/minio-go":              {Stores: list("Client.PutObject", "Client.FPutObject")},
	"github.com/nats-io/nats.go/jetstream":   {Unsubscribes: list("ConsumeContext.Stop"), Settles: list("ConsumeContext.Drain")},
	"cloud.google.com/go/pubsub":             {Stores: list("*.Publish")},
	"github.com/go-resty/resty":              {Stores: list("Request.Post", "Request.Put", "Request.Patch", "Request.Delete")},
	"github.com/hibiken/asynq":               {Stores: list("Client.Enqueue*")},
	"github.com/wneessen/go-mail":            {Stores: list("Client.DialAndSend*", "Client.Send")},
	"github.com/go-mail/mail":                {Stores: list("Dialer.DialAndSend")},
	"gopkg.in/gomail.v2":                     {Stores: list("Dialer.DialAndSend")},
	"gopkg.in/mail.v2":                       {Stores: list("Dialer.DialAndSend")},
}

var activityCache sync.Map // full name → Activity

// ActivityOf returns what the call of that full name does.
func ActivityOf(name string) Activity {
	if cached, ok := activityCache.Load(name); ok {
		activity, _ := cached.(Activity)
		return activity
	}
	found := NoActivity
	for pkg, rest := range splits(name) {
		for _, calls := range []activities{activitiesByPackage[pkg], activitiesByPackage[path.Dir(pkg)+"/*"]} {
			for activity, patterns := range calls {
				if matchesAny(patterns, rest) {
					found = max(found, activity)
				}
			}
		}
	}
	activityCache.Store(name, found)
	return found
}

// splits gives each way to part a full name into an import path, without its major version, and a call. The path may hold dots too.
func splits(name string) iter.Seq2[string, string] {
	name = Unversioned(name)
	return func(yield func(pkg, call string) bool) {
		for dot := strings.LastIndexByte(name, '.'); dot > strings.LastIndexByte(name, '/'); dot = strings.LastIndexByte(name[:dot], '.') {
			if !yield(name[:dot], name[dot+1:]) {
				return
			}
		}
	}
}

func matchesAny(patterns []string, call string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Call{Pattern: pattern}.Matches(call) })
}

// A SchedulerCall is what a call does to a scheduler of jobs.
type SchedulerCall int

// The calls of a scheduler.
const (
	NotScheduler SchedulerCall = iota
	// DescribesJob returns what AddsJob is then given.
	DescribesJob
	// AddsJob takes a function, or a value with a Run method.
	AddsJob
	// StartsJobs returns at once, and RunsJobs when the scheduler is stopped.
	StartsJobs
	RunsJobs
	// StopsJobs starts no more. If it has a result, that is a context which ends with the last job.
	StopsJobs
	// AwaitsJobs also waits for the running ones.
	AwaitsJobs
)

var schedulers = map[string]map[SchedulerCall][]string{
	"github.com/robfig/cron": {
		AddsJob: list("Cron.AddFunc", "Cron.AddJob", "Cron.Schedule"), StartsJobs: list("Cron.Start"), RunsJobs: list("Cron.Run"), StopsJobs: list("Cron.Stop"),
	},
	"github.com/go-co-op/gocron": {
		DescribesJob: list("NewTask"), AddsJob: list("Scheduler.Do", "Scheduler.NewJob"), StartsJobs: list("Scheduler.Start", "Scheduler.StartAsync"), RunsJobs: list("Scheduler.StartBlocking"),
		AwaitsJobs: list("Scheduler.Stop", "Scheduler.StopJobs*", "Scheduler.Shutdown*"),
	},
}

// SchedulerCallOf returns what the call of that full name does to a scheduler.
func SchedulerCallOf(name string) SchedulerCall {
	if !strings.Contains(name, "cron") {
		return NotScheduler
	}
	for pkg, rest := range splits(name) {
		for kind, patterns := range schedulers[pkg] {
			if matchesAny(patterns, rest) {
				return kind
			}
		}
	}
	return NotScheduler
}
