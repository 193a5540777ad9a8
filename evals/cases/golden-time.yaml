# A time is resolved against the arrival of the message that said it. Model-written and model-labelled.
openings:
  asked-when:
    - {event: start}
    - {set: {sgyy: 我追尾了前车}}
    - {say: 没有, confirmed: {ywrysw: false}, stage: 1002, asks: sgfssj}

cases:
  - name: a relative time keeps the clock of its message
    after: asked-when
    steps:
      - {say: 十分钟前, at: 14:31, confirmed: {sgfssj: 14:21}}
      - {say: 在解放路, at: 14:55, confirmed: {sgfssj: 14:21, sgdd: 解放路}}

  - name: twenty minutes before ten past midnight
    starts: 2026-10-21 00:10
    after: asked-when
    steps:
      - {say: 二十分钟前, confirmed: {sgfssj: 2026-10-20 23:50}, asks: sgdd}

  - name: half an hour before the first minutes of a year
    starts: 2027-01-01 00:05
    after: asked-when
    steps:
      - {say: 半小时前, confirmed: {sgfssj: 2026-12-31 23:35}, asks: sgdd}

  - name: yesterday, on the day after a leap day
    starts: 2028-03-01 08:00
    after: asked-when
    steps:
      - {say: 昨天晚上十一点半, confirmed: {sgfssj: 2028-02-29 23:30}, asks: sgdd}

  - name: a clock time with no part of day is the latest that has passed
    after: asked-when
    steps:
      - {say: 两点十分, confirmed: {sgfssj: 14:10}, asks: sgdd}

  - name: an hour and a half is not half an hour
    after: asked-when
    steps:
      - {say: 一个半小时前撞的, confirmed: {sgfssj: 13:00}, asks: sgdd}

  - name: a future time is asked again
    after: asked-when
    steps:
      - {say: 今天下午五点, stage: 1002, unconfirmed: [sgfssj], asks: sgfssj}
      - {say: 说错了，下午两点, confirmed: {sgfssj: 14:00}}

  - name: a wait is not the time of the accident
    after: asked-when
    steps:
      - {say: 我都等了半个小时了, if_asked: {ywrysw: 没有}, unconfirmed: [sgfssj], asks: sgfssj}
      - {say: 一点五十, confirmed: {sgfssj: 13:50}}

  - name: a wide time is narrowed within its own day
    after: asked-when
    steps:
      - {say: 昨天晚上, unconfirmed: [sgfssj], asks: narrow}
      - {say: 九点半, confirmed: {sgfssj: 2026-10-19 21:30}, asks: sgdd}

  - name: a wide time is asked about once, and then stands
    after: asked-when
    steps:
      - {say: 今天上午, asks: narrow}
      - {say: 记不清了, confirmed: {sgfssj: 06:00..12:00}, asks: sgdd}

  - name: a time corrected within one message
    after: asked-when
    steps:
      - {say: 半小时前，不对，是二十分钟前, confirmed: {sgfssj: 14:10}, asks: sgdd}

  - name: a time corrected in a later message takes the later clock
    after: asked-when
    steps:
      - {say: 十分钟前, confirmed: {sgfssj: 14:20}}
      - {say: 时间说错了，是四十分钟前, at: 14:40, confirmed: {sgfssj: 14:00}, asks: sgdd}
