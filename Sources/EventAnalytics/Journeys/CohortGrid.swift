import EventStore

/// Counts the actors who came back some periods after their start.
struct CohortGrid {
    /// The label of an actor's first event, and the period that it lies in.
    struct Start: Sendable {
        let label: UInt32
        let period: Int32
    }

    /// The grid would take too many cells.
    struct TooLarge: Error {}

    /// One stray date in the year 9999 could otherwise ask for gigabytes of zeros.
    private static var cellLimit: Int { 20_000_000 }

    private var cohorts = PairTable()
    /// The actors of each cohort.
    private var sizes: [Int] = []
    /// The rows of all cohorts end to end, and where each starts.
    private var cells: [Int] = []
    private var rowStarts = [0]
    /// For each actor of the slice at hand: its first period, and the cell for that.
    private var homes: [(period: Int32, cell: Int32)] = []

    /// Takes the next slice of the actors.
    ///
    /// - Parameters:
    ///   - starts: By actor.
    ///   - last: The last period with any event.
    mutating func begin(_ starts: [Start?], last: Int) throws(TooLarge) {
        homes = Array(repeating: (0, 0), count: starts.count)
        for (actor, start) in starts.enumerated() {
            guard let start else { continue }
            let cohort = cohorts.number(start.label, UInt32(bitPattern: start.period))
            if cohort == sizes.count {
                sizes.append(0)
                rowStarts.append(rowStarts[cohort] + last - Int(start.period) + 1)
            }
            guard rowStarts[cohort + 1] <= Self.cellLimit else { throw TooLarge() }
            sizes[cohort] += 1
            homes[actor] = (start.period, Int32(rowStarts[cohort]))
        }
        cells.extend(to: rowStarts[sizes.count], with: 0)
    }

    /// An actor that has a start came back in this period. Each pair must come once.
    @inline(__always) mutating func countReturn(of actor: Int, in period: Int) {
        let later = period - Int(homes[actor].period)
        // Where clocks go back, an event after the first can lie in an earlier period.
        if later >= 0 { cells[Int(homes[actor].cell) + later] &+= 1 }
    }

    /// Adds up the rows of each group's labels.
    func breakdown(by groups: LabelGroups, period: Period) -> [Breakdown<[Cohort]>] {
        var found = Array(repeating: [Int: Cohort](), count: groups.keys.count)
        for cohort in sizes.indices {
            let number = Int(Int32(bitPattern: cohorts[cohort].second))
            let row = cells[rowStarts[cohort]..<rowStarts[cohort + 1]]
            groups.forEachGroup(of: cohorts[cohort].first) { group in
                let known = found[group][number]
                found[group][number] = Cohort(
                    period: period.label(of: number), actors: sizes[cohort] + (known?.actors ?? 0),
                    retained: known.map { zip($0.retained, row).map(+) } ?? Array(row))
            }
        }
        return zip(groups.keys, found).filter { !$1.isEmpty }.map { key, cohorts in
            Breakdown(key: key, answer: cohorts.sorted { $0.key < $1.key }.map(\.value))
        }
    }
}
