use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::Interval;
use super::calendar::{self, DAY, SECOND};

/// The pipeline's time zone: the one of every time that carries none, in and out.
#[derive(Clone, Debug, Default)]
pub struct Zone(Option<TimeZone>);

impl Zone {
    pub const UTC: Self = Self(None);

    pub fn named(name: &str) -> Result<Self, String> {
        if name.eq_ignore_ascii_case("UTC") {
            return Ok(Self::UTC);
        }
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
        let is_offset = name.trim_start_matches(|c: char| "UTCGMutcgm ".contains(c)).starts_with(['+', '-']);
        let hint = if is_offset { ". The fixed offset +08:00 is Etc/GMT-8, with its sign turned" } else { "" };
        let unknown =
            || format!("`{name}` is not a time zone; write one like UTC, Europe/Berlin or Asia/Shanghai{hint}");
        Ok(Self(Some(zone.ok_or_else(unknown)?)))
    }

    pub fn name(&self) -> &str {
        self.0.as_ref().and_then(TimeZone::iana_name).unwrap_or("UTC")
    }

    /// What a clock in this zone shows at `instant`.
    #[inline]
    pub fn wall_clock(&self, instant: i64) -> i64 {
        let Some(zone) = &self.0 else { return instant };
        // jiff's instants end a day before 9999-12-31, which warehouses use for "no end".
        let at = Timestamp::from_microsecond(instant).unwrap_or(Timestamp::MAX);
        instant + i64::from(zone.to_offset(at).seconds()) * SECOND
    }

    /// The instant at which a clock in this zone shows `wall_clock`. A time that is skipped or repeated
    /// is read as PostgreSQL reads it: as the later of the two instants that it could mean.
    pub fn instant(&self, wall_clock: i64) -> Option<i64> {
        let Some(zone) = &self.0 else { return calendar::checked_moment(wall_clock) };
        let (days, time) = calendar::split(calendar::checked_moment(wall_clock)?);
        let shown = calendar::civil(days).at(0, 0, 0, 0).saturating_add(SignedDuration::from_micros(time));
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { after: offset, .. }) = zone.to_ambiguous_timestamp(shown).offset();
        Some(wall_clock - i64::from(offset.seconds()) * SECOND)
    }

    /// `instant`, if it has a date in this zone.
    #[inline]
    pub fn checked(&self, instant: i64) -> Option<i64> {
        let is_near = instant.unsigned_abs() < i64::MAX as u64 / 2;
        (is_near && calendar::checked_moment(self.wall_clock(instant)).is_some()).then_some(instant)
    }

    /// Months and days move the calendar and keep the time of day; the rest is elapsed time.
    pub fn add(&self, mut instant: i64, interval: Interval) -> Option<i64> {
        for (months, more_days) in [(interval.months, 0), (0, interval.days)].into_iter().filter(|step| *step != (0, 0))
        {
            let (days, time) = calendar::split(self.wall_clock(instant));
            let days = i64::from(calendar::add_months(days, months)?) + i64::from(more_days);
            instant = self.instant(i64::from(calendar::checked_date(days)?) * DAY + time)?;
        }
        self.checked(instant.checked_add(interval.micros)?)
    }

    pub(super) fn write(&self, instant: i64, out: &mut String) {
        let wall_clock = self.wall_clock(instant);
        let (days, time) = calendar::split(wall_clock);
        calendar::write_date(days, out);
        out.push('T');
        calendar::write_time(time, out);
        calendar::write_offset(wall_clock - instant, ":", out);
    }
}
