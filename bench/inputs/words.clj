;; Lazy sequences, persistent maps and regular expressions, over the text file that the command line names.
(let [words (re-seq #"[a-z]+" (slurp (first *command-line-args*)))
      pairs (frequencies (partition 2 1 words))
      anagrams (group-by sort (distinct words))]
  (prn (take 3 (sort-by (comp - val) pairs)))
  (prn (apply max-key count (vals anagrams))))
