package helm

import (
	"text/template"
	"time"
	_ "time/tzdata" // A named zone must not depend on what the machine has installed.
)

// fixedNow is the time of every rendering. The local zone is UTC.
var fixedNow = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// pinClock replaces the functions of Sprig's date.go that read the machine's clock or zone.
func pinClock(funcs template.FuncMap) {
	round, _ := funcs["durationRound"].(func(any) string) // That is its type.
	funcs["now"] = func() time.Time { return fixedNow }
	funcs["dateInZone"], funcs["date_in_zone"] = dateInZone, dateInZone
	funcs["date"] = func(layout string, date any) string { return dateInZone(layout, date, "UTC") }
	funcs["htmlDate"] = func(date any) string { return dateInZone(time.DateOnly, date, "UTC") }
	funcs["htmlDateInZone"] = func(date any, zone string) string { return dateInZone(time.DateOnly, date, zone) }
	funcs["ago"] = func(date any) string { return fixedNow.Sub(timeOf(date)).Round(time.Second).String() }
	funcs["mustToDate"] = func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) }
	funcs["toDate"] = func(layout, text string) time.Time {
		t, _ := time.ParseInLocation(layout, text, time.UTC) // Sprig gives the zero time.
		return t
	}
	funcs["durationRound"] = func(length any) string {
		if t, ok := length.(time.Time); ok {
			length = int64(fixedNow.Sub(t))
		}
		return round(length)
	}
}

// timeOf takes an integer for a Unix time, and what is no time for the present.
func timeOf(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case int64:
		return time.Unix(date, 0)
	case int:
		return time.Unix(int64(date), 0)
	case int32:
		return time.Unix(int64(date), 0)
	}
	return fixedNow
}

func dateInZone(layout string, date any, zone string) string {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" || zone == "localtime" {
		location = time.UTC
	}
	return timeOf(date).In(location).Format(layout)
}
