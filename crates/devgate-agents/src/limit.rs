//! Recognises a usage-limit notice, and reads when the limit lifts.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::regex;

use crate::failure::{Failure, last_words};

/// Only for output that holds no report, since a report may quote a notice.
pub fn failure(output: &str) -> Option<Failure> {
    let message = last_words(output);
    is_notice(&message)
        .then(|| Failure::Limited { until: reset_time(&message, &ZonedDateTime::now()), message })
}

fn is_notice(text: &str) -> bool {
    regex!(
        r"(?ix)(hit|reached|exceeded)\ your\ ([^\s]+\ ){0,3}limit
        | (usage|hour|daily|weekly|monthly|session)[\ _]limit[\ _](has\ been\ |was\ |is\ )?(reached|exceeded|hit)
        | limit\ (reached|exceeded).{0,40}\ resets?
        | out\ of\ (extra\ )?usage | daily\ quota | quota\ will\ reset"
    )
    .is_match(text)
}

fn reset_time(notice: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    absolute(notice, now)
        .or_else(|| relative(notice, now.timestamp()))
        .or_else(|| on_the_clock(notice, now))
}

fn absolute(notice: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let iso = regex!(
        r"(?ix)([0-9]{4}-[0-9]{2}-[0-9]{2}[T\ ][0-9:]{5,8}(?:\.[0-9]+)?)\ ?(Z|UTC|[+-][0-9:]{2,5})?"
    );
    let Some(found) = iso.captures(notice) else {
        let seconds = regex!(r"(?ix)(?:[|=:]|at)\ ?([0-9]{10})(?:[^0-9]|$)").captures(notice)?;
        return Timestamp::from_second(seconds[1].parse().ok()?).ok();
    };
    match found.get(2) {
        Some(offset) => {
            format!("{}{}", &found[1], offset.as_str().replace("UTC", "Z")).parse().ok()
        }
        None => now.time_zone().to_timestamp(found[1].parse().ok()?).ok(),
    }
}

fn relative(notice: &str, now: Timestamp) -> Option<Timestamp> {
    let phrase = regex!(r"(?ix)\ (?:in|after)\ ((?:[0-9.]+\ ?[dhms][a-z]*,?\ ?(?:and\ )?)+)");
    let phrase = phrase.captures(notice)?;
    regex!(r"(?ix)([0-9.]+)\ ?(ms|[dhms])").captures_iter(&phrase[1]).try_fold(now, |time, part| {
        let unit = match &*part[2].to_lowercase() {
            "d" => 86_400.0,
            "h" => 3_600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        let seconds = part[1].parse::<f64>().ok()? * unit;
        time.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
    })
}

/// Such as `resets 3pm (Europe/Paris)` or `try again at Jan 3rd, 2027 1:05 PM`.
fn on_the_clock(notice: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = regex!(
        r"(?ix)(?:resets?|again|until)\ (?:at\ |on\ )?
        (?:(?<month>[a-z]{3})[a-z]*\ (?<day>[0-9]{1,2})[a-z]*,?\ (?:(?<year>[0-9]{4}),?\ )?(?:at\ )?)?
        (?<time>[0-9]{1,2}(?::[0-9]{2}){0,2})(?:\ ?(?<half>[ap]m))?
        (?:\ \(?(?<zone>UTC|[a-z_]+(?:/[a-z_-]+)+))?"
    )
    .captures(notice)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let now = now.with_time_zone(match part("zone") {
        Some(zone) => TimeZone::get(zone).ok()?,
        None => now.time_zone().clone(),
    });
    let formats: &[_] = match part("half") {
        Some(_) => &["%I%p", "%I:%M%p", "%I:%M:%S%p"],
        None => &["%H:%M", "%H:%M:%S"],
    };
    let clock = formats.iter().find_map(|format| {
        Time::strptime(format, format!("{}{}", &found["time"], part("half").unwrap_or(""))).ok()
    })?;
    let dates = match part("month").zip(part("day")) {
        None => [Some(now.date()), now.date().tomorrow().ok()],
        Some((month, day)) => {
            let year = part("year").and_then(|year| year.parse().ok()).unwrap_or(now.year());
            [year, year + 1]
                .map(|year| Date::strptime("%b %d %Y", format!("{month} {day} {year}")).ok())
        }
    };
    let times = dates.into_iter().flatten();
    let mut times =
        times.filter_map(|date| now.time_zone().to_timestamp(date.to_datetime(clock)).ok());
    // Notices round down, so a time that has just passed means soon, not tomorrow.
    let time = times.find(|time| now.timestamp().duration_since(*time).as_mins() < 60)?;
    if time > now.timestamp() {
        Some(time)
    } else {
        now.timestamp().checked_add(SignedDuration::from_mins(1)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_give_their_reset_time() {
        let now: ZonedDateTime = "2027-01-02T10:00:30+01:00[+01:00]".parse().unwrap();
        for (notice, expected) in [
            ("You've hit your 5-hour limit · resets 12pm (UTC)", "2027-01-02T12:00:00Z"),
            ("5-hour limit reached ∙ resets 3am", "2027-01-03T02:00:00Z"),
            ("You've hit your limit · resets Jan 5, 3:30pm (Asia/Tokyo)", "2027-01-05T06:30:00Z"),
            ("You’ve hit your usage limit. Try again at 10:00 AM.", "2027-01-02T09:01:30Z"),
            ("hit your usage limit; try again at Jan 3rd, 2027 1:05 PM.", "2027-01-03T12:05:00Z"),
            ("Claude AI usage limit reached|1798891200", "2027-01-02T12:00:00Z"),
            ("Usage limit reached. Resets at 2027-01-02T09:00:35Z.", "2027-01-02T09:00:35Z"),
            ("Usage limit reached. Resets at 09:00:35 UTC", "2027-01-02T09:00:35Z"),
            ("Usage limit exceeded, try again in 5 seconds", "2027-01-02T09:00:35Z"),
            ("Your quota will reset after 1h2m3s.", "2027-01-02T10:02:33Z"),
        ] {
            assert!(is_notice(notice), "{notice}");
            assert_eq!(reset_time(notice, &now), Some(expected.parse().unwrap()), "{notice}");
        }
        for unknown in ["resets 99:99pm", "resets 5", "try again in 99999999999999999999 days"] {
            assert_eq!(reset_time(unknown, &now), None, "{unknown}");
        }
    }

    #[test]
    fn talk_of_limits_is_no_notice() {
        assert!(!is_notice("I added a usage limit and a rate limit to the API."));
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "hit your usage limit; try again at Jan 3rd, 2027 1:05 PM (Asia/Tokyo)",
            "Usage limit reached. Resets at 2027-01-02T09:00:35Z |1798891200",
            "Your quota will reset after 1h2m3.5s.",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            Failure::of_service(Some(429), text, "");
        });
    }
}
