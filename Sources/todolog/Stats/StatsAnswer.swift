import EventAnalytics
import EventFormats

/// A report, and what its reader should know about it.
struct StatsAnswer {
    let report: any StatsReport
    /// Set if pruned events may have matched.
    let beginning: Analysis.Beginning?
    /// What looks mistyped in the filters.
    let slips: [String]
    let warnings: [AnalysisWarning]

    /// All reasons to doubt that this is the question that was meant, each with the way out.
    var doubts: [String] { slips + warnings.map { $0.message + $0.hint } }

    var pruningNote: String? {
        beginning.map {
            "Earlier events have been pruned. This begins at position \($0.position), and is whole from \($0.time) on."
        }
    }
}

extension AnalysisWarning {
    /// The library says what is wrong, and this names the way out.
    fileprivate var hint: String {
        switch kind {
        case .defaultStream: "; name the user's field with --actor, or load the events with --map stream=COLUMN"
        case .stepWithoutActors: "; if they have an anonymous id, name it with --alias"
        default: ""
        }
    }
}
