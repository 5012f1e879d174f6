extension AppState {
    private static let help: [(title: String, keys: [Page.Hint])] = [
        (
            "List",
            [
                ("↑ ↓ k j", "Move"), ("pgup pgdn", "Move a page"), ("home end", "First, last"), ("a", "Add"),
                ("e enter", "Edit"), ("space x", "Complete, uncomplete"), ("d delete", "Delete"),
                ("u", "Undo the last delete"), ("t", "Time travel"), ("q ctrl-c", "Quit"), ("ctrl-z", "Suspend"),
                ("ctrl-l", "Reload and redraw"),
            ]
        ),
        (
            "Editor",
            [("tab ↑ ↓", "Change field"), ("space", "Change a choice"), ("enter", "Save"), ("esc", "Cancel")]
        ),
        (
            "Time travel",
            [
                ("← → h l", "One change"), ("H L", "Ten changes"), ("home end", "First, latest"),
                ("u", "Undelete this todo"), ("esc t", "Back to now"),
            ]
        ),
    ]

    private static let helpColumns = 36

    /// How many rows of the help do not fit on the screen.
    var hiddenHelpRows: Int { max(helpLines.count - bodyHeight, 0) }

    func helpPage(top: Int) -> Page {
        Page(
            heading: Line("Help", [.bold]), body: Array(helpLines.dropFirst(min(top, hiddenHelpRows))),
            status: Line("All that you do here is recorded as session \(session).", [.dim]),
            hints: hiddenHelpRows > 0 ? [("↑ ↓", "Scroll")] : [], lastHint: ("esc", "Back"))
    }

    /// The keys, in two columns if there is room for them.
    private var helpLines: [Line] {
        let sections: [[Line]] = Self.help.map { section in
            let keys = section.keys.map { Line("   " + $0.key, [.bold, .cyan]).padded(to: 14) + Line($0.action, []) }
            return ["", Line("   " + section.title, [.bold])] + keys
        }
        let left = sections[0]
        let right = sections[1] + sections[2]
        guard size.columns >= 2 * Self.helpColumns else { return left + right }
        return left.indices.map { left[$0].padded(to: Self.helpColumns) + ($0 < right.count ? right[$0] : "") }
    }
}
