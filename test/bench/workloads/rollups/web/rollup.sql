SELECT columnstore.add_rollup('pageviews', 'daily', group_by => 'day, source, is_bot',
    aggregates => 'count(*), sum(revenue), avg(load_seconds), max(load_seconds), avg(screen_width)');
