import EventFormats
import EventStore

/// Finds when each actor started, and the periods in which it came back.
struct ReturnCounter: JourneyCounter {
    let fits: StepFits
    /// The numbers of the two steps. Where one is nil, every event fits it.
    let start, returning: Int?
    let period: Period
    let zone: Zone

    private(set) var starts: [(actor: UInt32, start: CohortGrid.Start)] = []
    /// Each pair comes once.
    private(set) var returns: [(actor: UInt32, period: Int32)] = []
    /// For each step, whether any actor had an event that fits it.
    private(set) var taken: [Bool]

    init(fits: StepFits, start: Int?, returning: Int?, period: Period, zone: Zone) {
        self.fits = fits
        self.start = start
        self.returning = returning
        self.period = period
        self.zone = zone
        taken = Array(repeating: false, count: fits.stepCount)
    }

    mutating func add(_ acts: UnsafeBufferPointer<Act>) {
        for step in taken.indices where !taken[step] { taken[step] = acts.contains { fills(step, $0) } }
        guard let first = acts.first(where: { fills(start, $0) }) else { return }
        starts.append((first.actor, CohortGrid.Start(label: first.label, period: number(at: first.time))))

        let own = returns.count
        var latest = Int32.min
        for act in acts where act.time >= first.time && fills(returning, act) {
            let number = number(at: act.time)
            // Periods follow each other, except where the clocks go back.
            if number == latest || number < latest && returns[own...].contains(where: { $0.period == number }) {
                continue
            }
            returns.append((act.actor, number))
            latest = max(latest, number)
        }
    }

    @inline(__always) private func fills(_ step: Int?, _ act: Act) -> Bool {
        step.map { fits[act.label, $0] == 1 } ?? true
    }

    private func number(at time: Int) -> Int32 {
        Int32(period.number(at: Timestamp(microseconds: Int64(time)), in: zone))
    }
}
