package known

var standard = []Library{
	{
		Name: "net/http", Packages: list("net/http"),
		Servers: []Server{
			{Type: "Server", Serve: list("ListenAndServe", "ListenAndServeTLS", "Serve", "ServeTLS"), Drain: list("Shutdown"), Stop: list("Close"), ErrServerClosed: true},
			{Serve: list("ListenAndServe", "ListenAndServeTLS", "Serve", "ServeTLS"), ErrServerClosed: true},
		},
		Harmless: list("Error", "NewRequest*", "Request.*", "Header.*", "ResponseWriter.*"),
		Model:    "routes, BaseContext and RegisterOnShutdown",
	},
	{Name: "net", Packages: list("net"), Model: "listeners, Accept and Close"},
	{Name: "os", Packages: list("os"), Exits: list("Exit"), Model: "Args, Getenv, LookupEnv, and a signal sent to the process itself"},
	{Name: "syscall", Packages: list("syscall"), Exits: list("Exit", "Exec")},
	{Name: "os/signal", Packages: list("os/signal"), Notifies: list("Notify", "NotifyContext", "Ignore"), Model: "subscriptions"},
	{Name: "time", Packages: list("time"), Waits: list("Sleep", "After"), Model: "timers, tickers and durations"},
	{Name: "sync", Packages: list("sync"), Waits: list("WaitGroup.Wait"), Model: "WaitGroup, Once, Mutex, Cond, Map and the atomics"},
	{Name: "context", Packages: list("context"), Model: "cancellation, deadlines and values"},
	{Name: "log", Packages: list("log"), Exits: list("Fatal*", "Logger.Fatal*"), Panics: list("Panic*", "Logger.Panic*"), Harmless: list("*")},
	{
		Name: "database/sql", Packages: list("database/sql"),
		Resources: []Resource{{Noun: "database pool", Open: list("Open", "OpenDB"), Close: list("DB.Close")}},
		Writes:    list("*.Exec", "*.ExecContext"),
	},
	{
		Name: "bufio", Packages: list("bufio"),
		Resources: []Resource{{
			Noun: "buffered file", Open: list("NewWriter", "NewWriterSize"), Close: list("Writer.Flush"), Loses: LosesData,
		}},
	},
	{Name: "pprof and expvar", Packages: list("net/http/pprof", "expvar"), Side: true, Harmless: list("*")},
	{Name: "encoders", Packages: list("encoding/json", "encoding/xml", "encoding/csv", "encoding/gob"), Harmless: list("NewEncoder", "Encoder.*", "Marshal*", "NewWriter")},
	{Name: "fmt", Packages: list("fmt"), Harmless: list("Print*", "Sprint*", "Fprint*", "Append*", "Errorf")},
	{Name: "other standard packages", Packages: list("log/slog", "reflect", "runtime/...", "sort", "strings", "text/template", "html/template"), Harmless: list("*")},
}
