import EventAnalytics
import EventFormats

extension String {
    /// The items between its commas. A comma and a blank before what is no field belong to a key, as in `data.Sum (EUR, net)`.
    var listedFields: [String] {
        split(separator: ",", omittingEmptySubsequences: false).reduce(into: []) { items, piece in
            let item = String(piece.drop { $0 == " " })
            let isKnown = (try? EventColumn(item)) != nil || Period(named: item) != nil || item == "weekday"
            if piece.first == " ", !isKnown, let last = items.popLast() {
                items += last.contains("data.") ? [last + "," + piece] : [last, item]
            } else {
                items.append(item)
            }
        }
    }
}
